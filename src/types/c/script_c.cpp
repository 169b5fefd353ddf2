#include "types/c/script_c.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "base/file.h"
#include "types/c/c_problems.h"
#include "types/c/clang_macros.h"
#include "types/c/kernel_headers.h"
#include "types/c/plain_defines.h"
#include "types/c/stand_ins.h"

namespace sonde::types {
namespace {

// Relative, so that #include "x.h" looks in the working directory.
constexpr const char* kMainFile = "<script>.c";
constexpr std::string_view kAbsentHeaders = "/sonde/absent/";
constexpr int kMostParses = 64;

using Problem = ClangUnit::Problem;

// The C as one file, and where each piece of it came from.
class MainFile {
 public:
  MainFile(const CInput& input, const Sources& sources) {
    for (const std::string& name : input.includes) {
      add(fmt::format("#include \"{}\"\n", name), {}, false);
      note_header(name);
    }
    for (const SourceRange range : input.definitions) {
      const std::string_view definition = sources.text(range);
      add(definition, range, true);
      // The semicolon after a struct is optional in a script.
      text_ += definition.starts_with('#') ? "\n\n" : ";\n";
      note_directives(definition);
    }
    for (const CInput::File& header : input.headers) {
      add(fmt::format("#include \"{}\"\n", header.path), header.range, false);
      note_directives(read_file(header.path).value_or(""));
    }
    for (const std::string& name : undefined_) {
      text_ += fmt::format("#ifndef {1}\n#define {0}{1}\n#endif\n", kUndefinedMark, name);
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] const std::vector<std::string>& kernel_headers() const { return kernel_headers_; }

  void report(const Problem& problem, Diagnostics& diagnostics) const {
    const Piece* piece = piece_of(problem);
    const bool is_here = problem.position.file == kMainFile;
    const bool is_exact = piece != nullptr && piece->is_verbatim && is_here;
    report_c_problem(problem, is_exact ? word_at(*piece, problem.position.offset) : span_of(piece), is_here,
                     diagnostics);
  }

  // The kernel's headers are made for its own compiler and order of inclusion, and clash with the C
  // library's. The first definition of a name holds, and BTF supplies those that Clang rejects.
  [[nodiscard]] bool is_excused(const Problem& problem) const {
    return problem.is_in_system_header && !kernel_headers_.empty() && !problem.is_missing_file();
  }

  [[nodiscard]] const void* origin_of(const Problem& problem) const { return piece_of(problem); }

 private:
  struct Piece {
    uint32_t start;
    SourceRange range;
    bool is_verbatim;
  };

  static std::string header_in(const Directive& line) {
    const size_t start = line.rest.find_first_of("<\"");
    if (line.keyword != "include" || start == std::string::npos) return "";
    return line.rest.substr(start + 1, line.rest.find_first_of(">\"", start + 1) - start - 1);
  }

  static SourceRange span_of(const Piece* piece) { return piece == nullptr ? SourceRange{} : piece->range; }

  void add(std::string_view text, SourceRange range, bool is_verbatim) {
    pieces_.push_back(
        {.start = static_cast<uint32_t>(text_.size()), .range = range, .is_verbatim = is_verbatim});
    text_ += text;
  }

  void note_header(const std::string& name) {
    if (is_kernel_header(name)) kernel_headers_.push_back(name);
  }

  void note_directives(std::string_view text) {
    for (size_t start = 0; start < text.size();) {
      const size_t end = std::min(text.find('\n', start), text.size());
      if (const std::optional<Directive> line = parse_directive(text.substr(start, end - start))) {
        note_header(header_in(*line));
        if (line->keyword == "undef" && !line->name.empty()) undefined_.insert(line->name);
      }
      start = end + 1;
    }
  }

  [[nodiscard]] const Piece* piece_of(const Problem& problem) const {
    if (!problem.main_offset || pieces_.empty()) return nullptr;
    return &*std::prev(std::ranges::upper_bound(pieces_, *problem.main_offset, {}, &Piece::start));
  }

  [[nodiscard]] SourceRange word_at(const Piece& piece, uint32_t offset) const {
    const uint32_t length = piece.range.end - piece.range.begin;
    const uint32_t begin = std::min(offset - piece.start, length - 1);
    const std::string_view rest = std::string_view(text_).substr(piece.start + begin, length - begin);
    size_t size = 0;
    while (size < rest.size() &&
           (std::isalnum(static_cast<unsigned char>(rest[size])) != 0 || rest[size] == '_'))
      ++size;
    if (rest.starts_with('<') || rest.starts_with('"')) size = rest.find_first_of(">\"", 1) + 1;
    const uint32_t start = piece.range.begin + begin;
    return {.file = piece.range.file,
            .begin = start,
            .end = start + static_cast<uint32_t>(std::max<size_t>(size, 1))};
  }

  std::string text_;
  std::vector<Piece> pieces_;
  std::vector<std::string> kernel_headers_;
  std::set<std::string> undefined_;
};

// Supplies the headers, types and constants that Clang reports as missing, from the kernel's BTF.
class KernelSupply {
 public:
  KernelSupply(Catalog& catalog, ClangCommand& command, bool has_btf)
      : catalog_(catalog), command_(command), has_btf_(has_btf) {}

  // Returns whether anything was supplied, so that another parse will get further.
  bool answer(const std::vector<Problem>& problems) {
    bool is_better = false;
    for (const Problem& problem : problems) is_better = supply_header(problem) || is_better;
    // After a missing header Clang skips the others, and misses types that they would have defined.
    if (is_better) return true;
    for (const Problem& problem : problems) is_better = supply_name(problem) || is_better;
    return is_better;
  }

 private:
  bool supply_header(const Problem& problem) {
    return has_btf_ && problem.is_missing_file() && is_kernel_header(problem.subject()) &&
           command_.virtual_files.try_emplace(std::string(kAbsentHeaders) + problem.subject(), "\n").second;
  }

  bool supply_name(const Problem& problem) {
    const std::string& message = problem.message;
    if (!message.starts_with("unknown type name") && !message.starts_with("use of undeclared identifier") &&
        !message.contains("incomplete")) {
      return false;
    }
    // The last name in quotes has no typedef, as in "incomplete type 'sock_t' (aka 'struct sock')".
    const size_t end = message.rfind('\'');
    const size_t start = message.rfind('\'', end - 1) + 1;
    std::string name = message.substr(start, end - start);
    for (const std::string_view qualifier : {"const ", "volatile "}) {
      if (name.starts_with(qualifier)) name.erase(0, qualifier.size());
    }
    if (!asked_.insert(name).second) return false;

    std::string& stand_ins = command_.virtual_files[kStandInFile];
    if (const Type type = catalog_.find_kernel_type(name)) {
      stand_ins += declare_stand_in(name, type);
    } else if (const std::optional<Enumerator> constant = catalog_.find_enumerator(name, {})) {
      stand_ins += declare_constant(name, constant->value);
    } else {
      return false;
    }
    return true;
  }

  Catalog& catalog_;
  ClangCommand& command_;
  bool has_btf_;
  std::set<std::string> asked_;
};

ClangCommand make_command(const CInput& input, const MainFile& main, bool has_btf) {
  ClangCommand command{
      .file = kMainFile,
      .arguments = {"-std=gnu11", "-w", "-include", kStandInFile, "-idirafter", std::string(kAbsentHeaders)},
      .virtual_files = {{kMainFile, main.text()}, {kStandInFile, "\n"}}};
  if (has_btf) command.arguments.push_back(fmt::format("-D{}", kHaveBtf));
  for (const std::string& folder : input.include_directories)
    command.arguments.insert(command.arguments.end(), {"-I", folder});
  for (std::string& argument : kernel_header_arguments(main.kernel_headers()))
    command.arguments.push_back(std::move(argument));
  return command;
}

}  // namespace

Result<ScriptC> parse_script_c(const CInput& input, const Sources& sources, Catalog& catalog, bool has_btf,
                               Diagnostics& diagnostics) {
  const MainFile main(input, sources);
  ClangCommand command = make_command(input, main, has_btf);
  KernelSupply supply(catalog, command, has_btf);
  std::unique_ptr<ClangUnit> unit;
  std::vector<Problem> problems;
  for (int parses = 0; parses == 0 || (parses < kMostParses && supply.answer(problems)); ++parses) {
    unit = TRY(ClangUnit::parse(command));
    problems = unit->problems();
  }

  // One error for each definition, since the rest usually follow from it, as all do from a missing header.
  std::set<const void*> reported;
  for (const Problem& problem : problems) {
    if (has_btf && main.is_excused(problem)) continue;
    if (reported.insert(main.origin_of(problem)).second) main.report(problem, diagnostics);
    if (problem.is_missing_file()) break;
  }
  if (!reported.empty()) return diagnosed();
  return ScriptC{.unit = std::move(unit), .includes_kernel_headers = !main.kernel_headers().empty()};
}

}  // namespace sonde::types
