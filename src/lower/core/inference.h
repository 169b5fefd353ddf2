#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "artifact/map.h"
#include "base/source.h"
#include "types/type.h"

// What is known about a script's variables and maps. It only ever grows: the script is lowered again
// and again until a pass learns nothing, and that pass is the program.
namespace sonde::lower {

struct Aggregator;

// The narrowest type that holds the values of both, or null if there is none.
types::Type join(types::TypeTable& table, types::Type a, types::Type b);

// The type of a variable, of a map's keys or values, or of a conditional expression.
struct Inferred {
  types::Type type = nullptr;  // null until something is assigned
  SourceRange first_use;
  bool is_declared = false;       // the script has fixed it
  bool may_be_traced = false;     // some value that it is given fails is_own()
  uint64_t time_reach = 0;        // see Hint
  std::set<Inferred*> copied_to;  // so that widening runs down a chain of copies in one pass
};

struct MapInfo {
  struct Declaration {
    bool is_lru = false;
    uint32_t capacity = 0;
  };

  std::string name;
  uint32_t index = 0;  // in Artifact::maps
  SourceRange first_use;
  std::optional<Declaration> declaration;
  std::optional<bool> has_key;
  Inferred key;
  Inferred value;
  std::vector<artifact::Column> columns;       // not yet placed in a row
  std::vector<const Aggregator*> aggregators;  // one for each column
  SourceRange first_write;
  std::set<SourceRange>
      actions_before_use;                 // prints and clears after which the same begin or end uses the map
  std::optional<uint32_t> first_updater;  // of the programs that aggregate into it, other than begin and end
  bool has_several_updaters = false;

  bool is_written = false;
  bool may_be_written = false;  // by a probe that this run leaves out
  bool is_assigned = false;     // with = or an operator that does not count
  bool is_stepped = false;      // with ++, --, += or -=
  bool is_stepped_down = false;
  bool is_read_live = false;  // by another probe than begin or end
  bool is_read = false;       // by a probe
  bool is_searched = false;   // a probe tests, deletes or walks its rows
  bool is_cleared = false;
  bool is_cleared_live = false;  // while other probes run
  bool fills_in_bursts = false;  // one run may add more rows than the kernel can allocate with interrupts off
};

class Inference {
 public:
  // How much may be assumed about a type that nothing has settled, as in `@n = @n + 1`.
  enum class Guess : uint8_t { kNothing, kArithmeticGivesIntegers, kAllAreIntegers };

  explicit Inference(types::TypeTable& table) : table_(table) {}

  // False if `type` does not fit with what the target already is.
  bool widen(Inferred& target, types::Type type, SourceRange where);
  void declare(Inferred& target, types::Type type, SourceRange where);
  // Its type so far, or the unknown type.
  types::Type read(Inferred& source);
  // For two types that do not join.
  void note_mismatch(types::Type a, types::Type b);
  void note_traced(Inferred& target);
  void learn(bool& fact);
  void note_change() { changed = true; }

  MapInfo& map(const std::string& name, SourceRange where);
  std::map<std::string, MapInfo>& maps() { return maps_; }

  Guess guess = Guess::kNothing;
  bool reads_counters = false;
  bool compares_unwound_stacks = false;
  bool compares_unwound_stacks_live = false;  // and not only in begin or end
  bool calls_system = false;
  // In bpftrace `func` is a symbol. Here it is a string, unless the script mixes it with symbols.
  bool uses_func = false;
  bool mixes_strings_and_symbols = false;
  bool is_func_a_symbol = false;
  // Of the current pass:
  bool changed = false;
  bool read_unknown = false;
  uint64_t reads = 0;

 private:
  types::TypeTable& table_;
  std::map<std::string, MapInfo> maps_;
};

}  // namespace sonde::lower
