#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include <array>
#include <set>
#include "output/print/text.h"
#include "output/profile/flame_graph_page.h"
#include "output/profile/flame_labels.h"
#include "output/profile/profile.h"

namespace sonde::output {

namespace {

using Origin = Profile::Origin;

constexpr int kPageWidth = 1200;
constexpr int kMargin = 10;
constexpr int kGraphWidth = kPageWidth - (2 * kMargin);
constexpr int kHeader = 84;
constexpr int kFooter = 30;
constexpr int kRowHeight = 17;
constexpr double kCharacterWidth = 7.3;
// Narrower boxes are left out: they would still be specks after zooming, and are most of a large file.
constexpr double kNarrowestBox = 0.02;

struct Box {
  std::string_view name;
  Origin origin = Origin::kKey;
  size_t depth = 0;
  uint64_t start = 0;
  uint64_t weight = 0;
  host::Language language = host::Language::kC;
};

struct Sample {
  std::vector<uint32_t> stack;
  uint64_t weight;
};

std::vector<Sample> sorted_samples(const Profile& profile) {
  std::vector<Sample> samples;
  for (size_t i = 0; i < profile.size(); ++i) {
    const int64_t weight = profile.main_weight(i);
    if (weight > 0) samples.push_back({profile.stack(i), static_cast<uint64_t>(weight)});
  }
  const auto by_name = [&](uint32_t a, uint32_t b) {
    return a != b && std::pair(profile.name(a), a) < std::pair(profile.name(b), b);
  };
  std::ranges::sort(samples, [&](const Sample& a, const Sample& b) {
    return std::ranges::lexicographical_compare(a.stack, b.stack, by_name);
  });
  return samples;
}

// Callers come before their callees. Each sorted stack widens the boxes that it shares with the last.
std::vector<Box> lay_out(const Profile& profile) {
  std::vector<Box> boxes{{.name = "all"}};
  std::vector<size_t> open;
  std::span<const uint32_t> previous;
  const std::vector<Sample> samples = sorted_samples(profile);
  for (const Sample& sample : samples) {
    open.resize(std::ranges::mismatch(sample.stack, previous).in1 - sample.stack.begin());
    while (open.size() < sample.stack.size()) {
      const uint32_t frame = sample.stack[open.size()];
      open.push_back(boxes.size());
      boxes.push_back({profile.name(frame), profile.origin(frame), open.size(), boxes[0].weight, 0,
                       profile.code(frame).language});
    }
    for (const size_t box : open) boxes[box].weight += sample.weight;
    boxes[0].weight += sample.weight;
    previous = sample.stack;
  }
  return boxes;
}

std::string xml(std::string_view text) {
  Buffer printable;
  put_escaped(printable, text);
  std::string result;
  for (const char c : printable.view()) {
    if (std::string_view("<>&\"'").contains(c)) {
      result += fmt::format("&#{};", static_cast<int>(c));
    } else {
      result += c;
    }
    // The only characters left that XML forbids are U+FFFE and U+FFFF.
    if (result.ends_with("\xef\xbf\xbe") || result.ends_with("\xef\xbf\xbf")) result.back() = '\xbd';
  }
  return result;
}

std::string_view class_of(Origin origin) {
  if (origin == Origin::kKey) return "key";
  return origin == Origin::kKernel ? "kernel" : "user";
}

struct Palette {
  std::string_view name;
  std::array<uint8_t, 3> darkest;
};

// In the order of host::Language, and then the kernel and the keys.
constexpr auto kPalettes = std::to_array<Palette>({{"C", {248, 135, 75}},
                                                   {"C++", {232, 200, 60}},
                                                   {"Rust", {205, 150, 120}},
                                                   {"Go", {70, 200, 195}},
                                                   {"Java", {235, 130, 170}},
                                                   {"JavaScript", {190, 160, 235}},
                                                   {"Python", {150, 205, 90}},
                                                   {"kernel", {110, 170, 240}},
                                                   {"key", {200, 200, 200}}});

size_t palette_of(const Box& box) {
  if (box.origin == Origin::kUser) return std::to_underlying(box.language);
  return kPalettes.size() - (box.origin == Origin::kKernel ? 2 : 1);
}

// The shade follows from the name.
std::string colour_of(size_t palette, std::string_view name) {
  const size_t lighter = std::hash<std::string_view>{}(name) % 45;
  std::string colour = "#";
  for (const uint8_t part : kPalettes[palette].darkest)
    colour += fmt::format("{:02x}", part + ((255 - part) * lighter / 100));
  return colour;
}

std::string label_of(std::string_view name, double pixels) {
  const auto room = static_cast<size_t>(std::max(pixels - 5, 0.0) / kCharacterWidth);
  if (display_width(name) <= room) return xml(name);
  return room < 3 ? "" : xml(fit_width(name, room - 2)) + "..";
}

void put_box(Buffer& out, const Box& box, double total, int bottom, const WeightUnit& unit) {
  const bool is_cpp =
      box.origin == Origin::kUser && box.language == host::Language::kCpp && !box.name.contains('@');
  const std::string label = is_cpp ? short_name(box.name) : std::string(box.name);
  const double share = static_cast<double>(box.weight) / total;
  const double x = kMargin + (static_cast<double>(box.start) / total * kGraphWidth);
  const int y = bottom - (static_cast<int>(box.depth + 1) * kRowHeight);
  out.put(fmt::format(R"(<g class="frame {}" data-start="{}" data-weight="{}"{}>)", class_of(box.origin),
                      box.start, box.weight,
                      label == box.name ? "" : fmt::format(R"( data-label="{}")", xml(label))));
  out.put(fmt::format("<title>{} ({}, {:.2f}%)</title>", xml(box.name), weight_text(box.weight, unit),
                      share * 100));
  out.put(fmt::format(R"(<rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" rx="2" fill="{}"/>)", x, y,
                      share * kGraphWidth, kRowHeight - 1, colour_of(palette_of(box), box.name)));
  out.put(fmt::format(R"(<text x="{:.2f}" y="{}">{}</text></g>)", x + 3, y + 12,
                      label_of(label, share * kGraphWidth)));
  out.put('\n');
}

// It is drawn last, so that frames scroll beneath it. What is in #right keeps to the right edge.
void put_header(Buffer& out, const Recording& recording, const std::string& total,
                std::span<const Box> boxes) {
  constexpr int kSearchWidth = 200;
  constexpr size_t kTitleColumns = 118;
  constexpr size_t kSubtitleColumns = 160;
  out.put(fmt::format(
      R"svg(<rect class="ground" width="100%" height="{0}"/>
<text id="title" x="{1}" y="22">{2}</text>
<text id="subtitle" x="{1}" y="42">{3}</text>
<g id="right" transform="translate({4} 0)">
<text id="matched" x="-400" y="68" text-anchor="end"></text>
<text id="reset" class="button hidden" x="-380" y="68">Reset zoom</text>
<text id="invert" class="button" x="-280" y="68">Invert</text>
<foreignObject x="-{5}" y="52" width="{5}" height="26">
<input xmlns="http://www.w3.org/1999/xhtml" id="search" type="search" placeholder="Search"/>
</foreignObject>
</g>
)svg",
      kHeader - 4, kMargin,
      xml(fit_width(recording.script.empty() ? "Flame graph" : recording.script, kTitleColumns)),
      xml(fit_width(subtitle(recording, total), kSubtitleColumns)), kPageWidth - kMargin, kSearchWidth));
  std::set<size_t> used;
  for (const Box& box : boxes) used.insert(palette_of(box));
  double x = kMargin;
  for (const size_t palette : used) {
    const std::string_view name = kPalettes[palette].name;
    out.put(fmt::format(
        R"(<rect x="{:.0f}" y="58" width="12" height="12" fill="{}"/><text x="{:.0f}" y="68">{}</text>)", x,
        colour_of(palette, ""), x + 16, name));
    x += 32 + (static_cast<double>(name.size()) * kCharacterWidth);
  }
}

}  // namespace

void put_flame_graph(Buffer& out, const Profile& profile, const Recording& recording) {
  std::vector<Box> boxes = lay_out(profile);
  const auto total = static_cast<double>(std::max<uint64_t>(boxes[0].weight, 1));
  std::erase_if(boxes, [&](const Box& box) {
    return box.depth > 0 && static_cast<double>(box.weight) / total * kGraphWidth < kNarrowestBox;
  });
  const int bottom =
      kHeader + (static_cast<int>(std::ranges::max(boxes, {}, &Box::depth).depth + 1) * kRowHeight);
  const WeightUnit unit = unit_of(profile, recording);

  out.put(fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">
<style>{2}</style>
<rect class="ground" width="100%" height="100%"/>
<g id="frames" data-left="{3}" data-header="{4}" data-footer="{5}" data-row="{6}" data-character="{7}" data-unit="{8}" data-scale="{9}">
)",
                      kPageWidth, bottom + kFooter, kFlameGraphStyle, kMargin, kHeader, kFooter, kRowHeight,
                      kCharacterWidth, unit.name, unit.scale));
  for (const Box& box : boxes) put_box(out, box, total, bottom, unit);
  out.put("</g>\n");
  put_header(out, recording, weight_text(boxes[0].weight, unit), boxes);
  out.put(fmt::format(R"svg(
<g id="footer" transform="translate(0 {})"><rect class="ground" width="100%" height="{}"/><text id="details" x="{}" y="18">{}</text></g>
)svg",
                      bottom, kFooter, kMargin,
                      boxes.size() == 1 ? "No stacks were recorded." : "Click a frame to zoom."));
  out.put("<script><![CDATA[");
  out.put(kFlameGraphScript);
  out.put("]]></script>\n</svg>\n");
}

}  // namespace sonde::output
