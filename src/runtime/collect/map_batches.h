#pragma once

#include <functional>
#include <string_view>

#include "base/result.h"
#include "runtime/load/object.h"

// Reads, adds and deletes the rows of BPF hash maps, many in each system call.
namespace sonde::runtime {

using RowVisitor = std::function<void(std::string_view key, std::string_view value)>;

Result<> read_rows(const Object::Map& table, const RowVisitor& visit);

// `keys` lie one after the other. Those that are gone already are no error.
Result<> delete_rows(const Object::Map& table, std::string_view keys);

// Adds a row unless the key is there; zeros pad the value. False if the map has no room.
bool add_row(const Object::Map& table, std::string_view key, std::string_view value = {});

}  // namespace sonde::runtime
