#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sonde::test {

std::vector<std::string> split(std::string_view text, char separator);  // leaves out empty pieces
inline std::vector<std::string> lines(std::string_view text) { return split(text, '\n'); }
std::vector<std::string> shell_words(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);

// Without blank lines, trailing spaces and the last newline.
std::string tidy(std::string_view text);

// A file's bytes. Fails the test if it cannot be read.
std::string contents(const std::string& path);
std::vector<std::string> glob_paths(const std::string& pattern);

// Patterns are Perl's. Use (?m) for ^ and $ at each line.
bool matches(std::string_view text, std::string_view pattern);  // all of the text
bool has_match(std::string_view text, std::string_view pattern);
// For every match, its groups from the first on.
std::vector<std::vector<std::string>> find_all(std::string_view text, std::string_view pattern);
// The first group of the first match, as a number. Fails the test if there is none.
int64_t number_in(std::string_view text, std::string_view pattern);

}  // namespace sonde::test
