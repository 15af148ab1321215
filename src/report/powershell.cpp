// Every value is a quoted literal, and free text stands only in comments and literals.

#include "base/path.hpp"
#include "base/regex.hpp"
#include "model/environment.hpp"
#include "report/exports.hpp"
#include "report/secret_variables.hpp"

namespace gpuready::report {
namespace {

// Before 7.3, PowerShell loses the quotes inside an argument, so the command line is made here.
constexpr const char* kFunctions = R"ps(
function Get-Text([string]$Base64) {
  [Text.Encoding]::UTF8.GetString([Convert]::FromBase64String($Base64))
}

function Stop-Here([string]$Message, [int]$Status) {
  [Console]::Error.WriteLine($Message)
  exit $Status
}

# In a shell that conda has set up, it is a function, with no program on PATH.
function Find-Program([string]$Name) {
  $known = @{ conda = $env:CONDA_EXE; micromamba = $env:MAMBA_EXE }[$Name]
  if ($known) { return $known }
  if ($Name -match '[\\/]') { return $Name }
  $found = Get-Command -Name $Name -CommandType Application -ErrorAction SilentlyContinue
  if (-not $found) { Stop-Here "This script needs $Name." 3 }
  @($found)[0].Path -replace '\\condabin\\conda\.bat$', '\Scripts\conda.exe'
}

function Invoke-Step([string]$Program, [string[]]$Words, [hashtable]$Settings) {
  $start = New-Object Diagnostics.ProcessStartInfo
  $start.FileName = Find-Program $Program
  $quoted = $Words | ForEach-Object { '"' + ($_ -replace '(\\*)"', '$1$1\"' -replace '(\\+)\z', '$1$1') + '"' }
  $start.Arguments = $quoted -join ' '
  $start.UseShellExecute = $false
  $start.WorkingDirectory = (Get-Location).ProviderPath
  foreach ($name in $Settings.Keys) { $start.EnvironmentVariables[$name] = $Settings[$name] }
  $process = [Diagnostics.Process]::Start($start)
  $process.WaitForExit()
  if ($process.ExitCode -ne 0) { Stop-Here "$Program exited with status $($process.ExitCode)." 1 }
}

function New-Parent([string]$Path) {
  [void][IO.Directory]::CreateDirectory([IO.Path]::GetDirectoryName($Path))
}

function Clear-Place([string]$Path) {
  New-Parent $Path
  if ([IO.File]::Exists($Path)) {
    $kept = "$prefix/.gpuready/replaced/" + [IO.Path]::GetFileName($Path)
    while ([IO.File]::Exists($kept)) { $kept += '~' }
    New-Parent $kept
    [IO.File]::Move($Path, $kept)
  }
}

function Write-File([string]$Path, [string]$Text) {
  if ($Text) { Clear-Place $Path } else { New-Parent $Path }
  [IO.File]::AppendAllText($Path, $Text)
}

function Copy-File([string]$From, [string]$To) {
  Clear-Place $To
  [IO.File]::Copy($From, $To)
}

# A kernel of that name may be another environment's, or hold your own settings.
function Write-Kernel([string]$First, [string]$Text) {
  $folder = $First
  $own = '"' + $prefix.Replace('\', '/') + '/'
  for ($number = 2; [IO.File]::Exists("$folder/kernel.json"); $number++) {
    if ([IO.File]::ReadAllText("$folder/kernel.json").Contains($own)) { return }
    $folder = "$First-$number"
  }
  $names = $First, $folder | ForEach-Object { '(' + [IO.Path]::GetFileName($_) + ')' }
  Write-File "$folder/kernel.json" $Text.Replace('"' + $planned + '/', $own).Replace($names[0], $names[1])
}
)ps";

// The steps stand between the two. `finally` also runs after `exit` and Ctrl-C.
constexpr const char* kKeepPackagesInPowerShell = R"ps(
# If a step fails, the environment gets its packages back.
$kept = "$journal/packages." + [IO.Path]::GetRandomFileName()
Copy-Item -LiteralPath $site -Destination $kept -Recurse -Force
$failed = $true
try {
)ps";

constexpr const char* kPutBackInPowerShell = R"ps($failed = $false
} finally {
  if ($failed) {
    [IO.Directory]::Move($site, "$kept.failed")
    [IO.Directory]::Move($kept, $site)
    $kept += '.failed'
    [Console]::Error.WriteLine('A step failed, so the earlier packages are put back.')
  }
  Remove-Item -LiteralPath $kept -Recurse -Force
}
)ps";

constexpr const char* kChoosePrefixInPowerShell = R"ps(if ($args) { $prefix = $args[0] }
$prefix = [IO.Path]::GetFullPath([IO.Path]::Combine((Get-Location).ProviderPath, $prefix))
if ([IO.Directory]::Exists($prefix) -and [IO.Directory]::GetFileSystemEntries($prefix) -and
    -not [IO.Directory]::Exists("$prefix/.gpuready")) {
  Stop-Here "$prefix is not empty; name another folder." 2
}
if ([IO.File]::Exists("$prefix/.gpuready/journal.jsonl")) {
  Stop-Here "$prefix is an environment already; name another folder." 2
}
)ps";

std::string base64(std::string_view bytes) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (size_t at = 0; at < bytes.size(); at += 3) {
    const std::string_view group = bytes.substr(at, 3);
    uint32_t bits = 0;
    for (size_t i = 0; i < 3; ++i) {
      bits = bits << 8U | (i < group.size() ? static_cast<unsigned char>(group[i]) : 0U);
    }
    for (size_t i = 0; i < 4; ++i) {
      text += i <= group.size() ? kDigits[bits >> (18 - 6 * i) & 63U] : '=';
    }
  }
  return text;
}

std::string literal(const std::string& text) {
  return matches(text, R"([^\n -~])") ? fmt::format("(Get-Text '{}')", base64(text))
                                      : "'" + replace_all(text, "'", "''") + "'";
}

std::string as_ascii(std::string text) {
  std::ranges::replace_if(text, [](char it) { return static_cast<unsigned char>(it) > '~'; }, '?');
  return text;
}

// With the environment's folder as a variable.
std::string value_of(const std::string& text, const Plan& plan) {
  if (text == plan.prefix) {
    return "$prefix";
  }
  if (const auto parts =
          match_groups(text, std::string("(?s)^(.*)") + kSecretReference + "(.*)$")) {
    return fmt::format("({} + $env:{} + {})", value_of(parts->at(0), plan), parts->at(1),
                       literal(parts->at(2)));
  }
  const std::string folder = join_path(plan.prefix, "");
  return text.starts_with(folder)
             ? fmt::format("($prefix + {})", literal(text.substr(folder.size() - 1)))
             : literal(text);
}

std::string note_of(const Step& step) {
  const auto* manual = step.as<action::Manual>();
  std::string text = "For you to do: " + printable(step.why);
  for (const auto& line : manual != nullptr ? manual->instructions : Strings()) {
    text.append("\n  ").append(printable(line));
  }
  return fmt::format("[Console]::Error.WriteLine({})\n", literal(text));
}

std::string line_of(const Step& step, const Plan& plan) {
  const auto value = [&](const std::string& text) { return value_of(text, plan); };
  const auto* file = step.as<action::Write>();
  if (file != nullptr && file->is_jupyter_kernel()) {
    return fmt::format("$planned = {}\nWrite-Kernel {} {}\n", literal(plan.prefix),
                       value(parent_path(file->path)), literal(file->content));
  }
  if (file != nullptr) {
    // Such a file keeps its line ends, whatever becomes of this script's.
    return fmt::format("Write-File {} ({} -replace '\\r')\n", value(file->path),
                       literal(file->content));
  }
  if (const auto* copy = step.as<action::Copy>()) {
    return fmt::format("Copy-File {} {}\n", value(copy->source), value(copy->path));
  }
  const auto* run = step.as<action::Run>();
  if (run == nullptr) {
    return note_of(step);
  }
  Strings words;
  std::transform(run->argv.begin() + 1, run->argv.end(), std::back_inserter(words), value);
  Strings settings;
  for (const auto& [name, setting] : run->env) {
    settings.push_back(fmt::format("{} = {}", literal(name), value(setting)));
  }
  return fmt::format("Invoke-Step {} @(\n  {}\n) @{{ {} }}\n", value(run->argv.front()),
                     join(words, ", "), join(settings, "; "));
}

}  // namespace

std::string powershell_script(const Plan& plan, const std::string& heading) {
  std::string text = fmt::format("{}$ErrorActionPreference = 'Stop'\n{}\n$prefix = {}\n{}",
                                 as_ascii(heading), kFunctions, literal(plan.prefix),
                                 plan.layout.empty() ? "" : kChoosePrefixInPowerShell);
  for (const Step& step : plan.steps) {
    if (step.is<action::Run>() && file_name(step.argv().front()) == step.argv().front()) {
      text += fmt::format("[void](Find-Program {})\n", literal(step.argv().front()));
    }
  }
  for (const auto& name : secret_variables_in(plan)) {
    text +=
        fmt::format("if (-not $env:{0}) {{ Stop-Here 'This needs {0}; see its top.' 3 }}\n", name);
  }
  text += fmt::format("$journal = \"$prefix/{}\"\n", kJournalFolder);
  text += "[void][IO.Directory]::CreateDirectory(\"$journal/tmp\")\n";
  const auto install =
      std::ranges::find_if(plan.steps, [](const Step& it) { return !it.installs_into().empty(); });
  const bool keeps = plan.layout.empty() && install != plan.steps.end();
  if (keeps) {
    text += fmt::format("$site = {}\n{}", value_of(install->installs_into(), plan),
                        kKeepPackagesInPowerShell);
  }
  for (const Step& step : plan.steps) {
    text += fmt::format("\n# {}\n{}", as_ascii(printable(step.why)), line_of(step, plan));
  }
  text += keeps ? kPutBackInPowerShell : "";
  // Without a journal, `setup` must not take the folder for one that it left unfinished.
  return text + fmt::format(R"ps(
[IO.Directory]::Delete("$journal/tmp", $true)
if (-not [IO.Directory]::GetFileSystemEntries($journal)) {{ [IO.Directory]::Delete($journal) }}
'Done. Check it with: gpuready check --python "' + {} + '"'
)ps",
                            value_of(plan.python, plan));
}

}  // namespace gpuready::report
