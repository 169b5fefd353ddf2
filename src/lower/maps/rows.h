#pragma once

#include <functional>
#include <optional>

#include "lower/core/emitter.h"
#include "lower/maps/map_plan.h"

// The rows of one map, as one program reaches them.
namespace sonde::lower {

class Rows {
 public:
  // A key laid out for the table that it belongs in.
  struct Key {
    size_t table = 0;
    Address address;
  };

  Rows(Emitter& e, const MapInfo& map);

  [[nodiscard]] const MapInfo& map() const { return map_; }
  [[nodiscard]] const MapPlan& plan() const { return plan_; }

  // Builds `use` for each table that the key may belong in.
  void with_key(const std::optional<Value>& key, const std::function<void(Key)>& use);
  void set_page(Key key, Word page);

  // Pointers to a row's value, or null. A row that cannot be made is counted.
  Word find(Key key);
  Word find_or_add(Key key);
  // After find_or_add(): whether the row that it gave is not the CPU's own.
  Word is_for_all_cpus(Key key);
  Word direct_cells(Word cpu);

  void replace(Key key, Address value);
  // 1 if the key was there.
  Word erase(Key key);

  // Visits the rows of the current generation, of page 0 alone or of all pages.
  using Visitor = std::function<void(size_t table, Word key, Word value)>;
  void each(bool all_pages, const Visitor& visit);
  void each_in(size_t table, bool all_pages, const Visitor& visit);

  // Gives the generation after `ended` the keys of that one, with zero values.
  void carry_keys(Word ended);

  uint32_t table(size_t index) { return table_map(e_.unit, map_, plan_, index); }
  Word generation();

 private:
  Address losses();
  void build_find_or_add(Emitter& s, uint32_t bpf_map) const;

  Emitter& e_;
  const MapInfo& map_;
  MapPlan plan_;
};

}  // namespace sonde::lower
