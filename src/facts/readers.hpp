// One reader for each kind of file in data/. They throw as Row does.
#pragma once

#include "facts/facts.hpp"
#include "facts/row.hpp"

namespace gpuready::facts {

void read_profile(Row& file, Profile& profile);

void read_hardware(Row& file, Facts& facts);
void read_gpus(Row& file, Facts& facts);
void read_drivers(Row& file, Facts& facts);
void read_systems(Row& file, Facts& facts);
void read_cuda(Row& file, Facts& facts);

void read_packages(Row& file, Facts& facts);
void read_behaviours(Row& file, Facts& facts);
void read_companions(Row& file, Facts& facts);
void read_known_faults(Row& file, Facts& facts);
void read_linux_releases(Row& file, Facts& facts);
void read_tested_sets(Row& file, std::vector<TestedSet>& sets);
void read_dependencies(Row& file, Dependencies& dependencies);

void read_methods(Row& file, Building& building);
void read_downloads(Row& file, Building& building);
void read_recipes(Row& file, Building& building);

void read_windows_releases(Row& file, const Facts& facts, OtherWheels& wheels);
void read_pinned_packages(Row& file, const Facts& facts, OtherWheels& wheels);
void read_torch_releases(Row& file, const Facts& facts, OtherWheels& wheels);
void read_torch_variants(Row& file, const Facts& facts, OtherWheels& wheels);
void read_jax_releases(Row& file, const Facts& facts, OtherWheels& wheels);

// Completes a release whose version, Pythons and patches are set.
void read_requirements_and_kernels(Row& row, const Facts& facts, Release& release);
Sizes sizes_in(Row& row);
Kernels kernels_in(Row& row, const std::string& key, int count);

}  // namespace gpuready::facts
