// The JSON forms of the model. Fields may be added; none is renamed or removed.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "model/cluster.hpp"
#include "model/machine.hpp"
#include "model/plan.hpp"

namespace gpuready {

using Json = nlohmann::ordered_json;

inline constexpr int kSchema = 1;

void to_json(Json& json, const Version& version);
void to_json(Json& json, const Library& library);
void to_json(Json& json, const Ptxas& ptxas);
void to_json(Json& json, const Python& python);
void to_json(Json& json, const Machine& machine);
void to_json(Json& json, const Finding& finding);
void to_json(Json& json, const GpuVerdict& gpu);
void to_json(Json& json, const Step& step);
void to_json(Json& json, const Plan& plan);
void to_json(Json& json, const ReleaseRow& row);

// An entry for each name of each part.
Json each_by_name(const std::vector<PartVerdict>& parts);

// One object with the schema number first, as text.
std::string json_document(const Json& fields);

// Reads what `probe --json` wrote. Absent fields take their defaults.
Result<Machine> parse_machine(std::string_view text, const GpuPackages& packages);

// What `probe --slurm` and `probe --ssh` write.
Json gathering_json(const Gathering& gathering);

enum class Environments : uint8_t { wanted, unwanted };
// Reads either kind of file. A lone machine has no name.
Result<Gathering> parse_machines(std::string_view text, const GpuPackages& packages,
                                 Environments environments);

}  // namespace gpuready
