# Script mode: writes OUTPUT, a C++ file in which FUNCTION returns the text of FILES by their
# paths below FOLDER.
string(REPLACE "|" ";" FILES "${FILES}")
set(entries "")
foreach(path IN LISTS FILES)
  file(RELATIVE_PATH name "${FOLDER}" "${path}")
  file(READ "${path}" text)
  string(APPEND entries "      {\"${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"${HEADER}\"

std::map<std::string, std::string_view> ${FUNCTION}() {
  return {
${entries}  };
}
")
