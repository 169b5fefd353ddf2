#include "providers/list.h"

#include <bpf/btf.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <map>

#include "base/text.h"
#include "providers/family.h"
#include "providers/kernel/kernel_btf.h"

namespace sonde::providers {
namespace {

Error as_error(const Problem& problem) { return {.message = problem.message, .help = problem.help}; }

void append_formatted(void* text, const char* format, va_list arguments) {
  char* piece = nullptr;
  if (vasprintf(&piece, format, arguments) < 0) return;
  const std::unique_ptr<char, decltype(&free)> owner(piece, free);
  *static_cast<std::string*>(text) += piece;
}

std::string c_definition(const KernelType& type, std::string_view keyword) {
  std::string text = "\n";
  const std::unique_ptr<btf_dump, decltype(&btf_dump__free)> dump(
      btf_dump__new(type.types, append_formatted, &text, nullptr), btf_dump__free);
  if (dump) btf_dump__dump_type(dump.get(), type.id);
  // libbpf writes all that the type depends on too.
  const size_t start = text.rfind(fmt::format("\n{} {} {{", keyword, type.name));
  if (start == std::string::npos) return fmt::format("{} {};\n\n", keyword, type.name);
  return text.substr(start + 1, text.find(";\n\n", start) + 2 - start);
}

Result<std::string> list_types(std::string_view keyword, std::string_view pattern, bool verbose,
                               host::Host& host) {
  std::vector<uint32_t> kinds{BTF_KIND_ENUM, BTF_KIND_ENUM64};
  if (keyword != "enum")
    kinds = {static_cast<uint32_t>(keyword == "struct" ? BTF_KIND_STRUCT : BTF_KIND_UNION)};
  std::map<std::string_view, KernelType> found;
  for (const uint32_t kind : kinds) {
    const auto types = sites::find_kernel_types("*", kind, pattern, host);
    if (!types) return std::unexpected(as_error(types.error()));
    for (const KernelType& type : *types) found.emplace(type.name, type);
  }
  std::string text;
  for (const auto& [name, type] : found)
    text += verbose ? c_definition(type, keyword) : fmt::format("{} {}\n", keyword, name);
  return text;
}

// At the commas outside quotes.
std::vector<std::string> split_search(std::string_view search) {
  std::vector<std::string> items(1);
  bool quoted = false;
  for (const char next : search) {
    if (next == '"') quoted = !quoted;
    if (next == ',' && !quoted) {
      items.emplace_back();
    } else {
      items.back() += next;
    }
  }
  return items;
}

// A search may leave out what an attach point may not: the type, or all but the type.
std::string completed(std::string_view item, const Options& options) {
  const sites::Family* family = sites::find_family(item.substr(0, item.find(':')));
  if (!item.contains(':'))
    return family != nullptr && item.size() > 2 && family->min_parts > 0
               ? completed(fmt::format("{}:*", item), options)
               : fmt::format("*:{}", item);
  const bool has_one_part = std::ranges::count(item, ':') == 1;
  if (!has_one_part || (family != &sites::kUprobe && family != &sites::kUretprobe && family != &sites::kUsdt))
    return std::string(item);
  const std::string_view part = item.substr(item.find(':') + 1);
  if (options.viewer() != 0 && !part.contains('/')) return fmt::format("{}:*:{}", family->name, part);
  return fmt::format("{}:*", item);
}

// What a script with that attach point would be told.
std::string hint_for(const sites::AttachPoint& point, sites::Environment env) {
  if (has_wildcard(point.provider)) {
    const std::string word = sites::join_parts(point.parts);
    return has_wildcard(word) ? "" : fmt::format("a search matches whole names: try '*{}*'", word);
  }
  std::vector<sites::Warning> warnings;
  env.is_listing = false;
  env.reads_call = false;
  env.warnings = &warnings;
  const Outcome<Matches> matches = match_attach_point(point, env);
  if (!matches) return matches.error().help;
  return warnings.empty() ? "the kernel allows no probe there"
                          : "in a script it would work: " + warnings[0].text.message;
}

void append_matches(const Matches& matches, bool verbose, const Environment& env, std::string& text) {
  std::map<std::string_view, const Match*> sorted;
  for (const Match& match : matches) {
    if (match.family->min_parts == 0 && match.family->max_parts == 0 && !match.entry)
      continue;  // begin and end
    sorted.emplace(match.listed_as.empty() ? match.site.name : match.listed_as, &match);
  }
  for (const auto& [name, match] : sorted) {
    text += fmt::format("{}\n", name);
    const Match& described = match->entry ? *match->entry : *match;
    if (!verbose || provider_of(described).details == nullptr) continue;
    for (const std::string& line : provider_of(described).details(described, env))
      text += fmt::format("    {}\n", line);
    if (sorted.size() > 1 || match->hook == artifact::Hook::kUretprobe ||
        (match->source && match->source->line != 0) || provider_of(*match).lines == nullptr)
      continue;
    for (const std::string& line : provider_of(*match).lines(*match, env))
      text += fmt::format("    {}\n", line);
  }
}

}  // namespace

Result<Listing> list_attach_points(const std::vector<std::string>& texts, const Options& options,
                                   const artifact::Config& config, host::Host& host) {
  types::TypeTable table;
  types::Catalog catalog(table, host);
  const Environment env{{.options = options, .config = config, .host = host, .is_listing = true}, catalog};
  Listing listing;
  for (const std::string& each : texts) {
    const Outcome<sites::AttachPoint> point = sites::parse_attach_point(each, options.parameters);
    if (!point) return std::unexpected(as_error(point.error()));
    const Outcome<Matches> matches = match_attach_point(*point, env);
    if (matches) {
      append_matches(*matches, options.verbose, env, listing.text);
    } else if (matches.error().kind != Problem::Kind::kMissing &&
               sites::find_family(point->provider) != &sites::kHardware && texts.size() == 1) {
      return std::unexpected(as_error(matches.error()));
    } else if (texts.size() == 1) {
      listing.hint = hint_for(*point, env);
    }
  }
  return listing;
}

Result<Listing> list(std::string_view search, const Options& options, const artifact::Config& config,
                     host::Host& host) {
  search = trim(search);
  for (const std::string_view keyword : {"struct", "union", "enum"}) {
    if (!search.starts_with(fmt::format("{} ", keyword))) continue;
    return Listing{.text =
                       TRY(list_types(keyword, trim(search.substr(keyword.size())), options.verbose, host))};
  }
  std::vector<std::string> texts;
  for (const std::string& item : split_search(search.empty() ? "*" : search)) {
    texts.push_back(completed(trim(item), options));
    // A bare pattern covers the process's own probes too.
    if (options.viewer() == 0 || texts.back() != "*:" + item) continue;
    texts.insert(texts.end(), {"uprobe:*:" + item, "usdt:*:" + item});
  }
  return list_attach_points(texts, options, config, host);
}

}  // namespace sonde::providers
