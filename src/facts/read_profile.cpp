#include "facts/readers.hpp"

namespace gpuready::facts {
namespace {

void read_table(Row& /*row*/, Profile::Layout& /*layout*/) {}

void read_table(Row& /*row*/, Profile::Runtime& /*runtime*/) {}

void read_table(Row& /*row*/, Profile::Naming& /*naming*/) {}

void read_table(Row& /*row*/, Profile::Installing& /*installing*/) {}

void read_table(Row& /*row*/, Profile::Releases& /*releases*/) {}

void read_table(Row& row, Profile::Verifying& verifying) {
  verifying.loads_kernels_itself = row.flag("loads_kernels_itself");
}

}  // namespace

void read_profile(Row& file, Profile& profile) {
  file.require({"title", "order", "source"});
  profile.title = file.text("title");
  profile.order = file.small_number("order");
  const auto table = [&](const char* key, auto& part) {
    file.each(key, [&](Row& row) {
      row.require({"source"});
      read_table(row, part);
    });
  };
  table("layout", profile.layout);
  table("runtime", profile.runtime);
  table("naming", profile.naming);
  table("installing", profile.installing);
  table("releases", profile.releases);
  table("verifying", profile.verifying);
}

}  // namespace gpuready::facts
