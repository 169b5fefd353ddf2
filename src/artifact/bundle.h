#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "artifact/artifact.h"
#include "base/result.h"

// An artifact as a file. docs/bundles.md describes the format.
namespace sonde::artifact {

inline constexpr uint32_t kBundleVersion = 2;
inline constexpr size_t kBundleHeaderBytes = 24;
inline constexpr size_t kMaxBundleBytes = size_t{256} << 20;

std::string write_bundle(const Artifact& artifact);

// Takes any bytes. What it returns has passed validate(). An error's message reads on from the file's name.
Result<Artifact> read_bundle(std::string_view bytes);

// Puts the header before a payload.
std::string seal_bundle(std::string_view payload);

}  // namespace sonde::artifact
