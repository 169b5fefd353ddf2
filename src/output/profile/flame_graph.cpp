#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "output/print/text.h"
#include "output/profile/flame_graph_page.h"
#include "output/profile/profile.h"

namespace sonde::output {

namespace {

using Origin = Profile::Origin;

constexpr int kPageWidth = 1200;
constexpr int kMargin = 10;
constexpr int kGraphWidth = kPageWidth - (2 * kMargin);
constexpr int kHeader = 64;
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
      boxes.push_back({profile.name(frame), profile.origin(frame), open.size(), boxes[0].weight});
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

// Warm for user code, blue for the kernel and grey for keys; the shade follows from the name.
std::string colour_of(Origin origin, std::string_view name) {
  const size_t shade = std::hash<std::string_view>{}(name) % 64;
  if (origin == Origin::kKey) return fmt::format("#{0:02x}{0:02x}{0:02x}", 200 + (shade / 3));
  if (origin == Origin::kKernel) return fmt::format("#{:02x}{:02x}f0", 110 + shade, 175 + (shade / 2));
  return fmt::format("#f8{:02x}{:02x}", 135 + (shade * 5 / 4), 75 + (shade / 3));
}

std::string label_of(std::string_view name, double pixels) {
  const auto room = static_cast<size_t>(std::max(pixels - 5, 0.0) / kCharacterWidth);
  if (display_width(name) <= room) return xml(name);
  return room < 3 ? "" : xml(fit_width(name, room - 2)) + "..";
}

void put_box(Buffer& out, const Box& box, double total, int bottom) {
  const double share = static_cast<double>(box.weight) / total;
  const double x = kMargin + (static_cast<double>(box.start) / total * kGraphWidth);
  const int y = bottom - (static_cast<int>(box.depth + 1) * kRowHeight);
  out.put(fmt::format(R"(<g class="frame {}" data-start="{}" data-weight="{}">)", class_of(box.origin),
                      box.start, box.weight));
  out.put(fmt::format("<title>{} ({}, {:.2f}%)</title>", xml(box.name), box.weight, share * 100));
  out.put(fmt::format(R"(<rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" rx="2" fill="{}"/>)", x, y,
                      share * kGraphWidth, kRowHeight - 1, colour_of(box.origin, box.name)));
  out.put(fmt::format(R"(<text x="{:.2f}" y="{}">{}</text></g>)", x + 3, y + 12,
                      label_of(box.name, share * kGraphWidth)));
  out.put('\n');
}

void put_header(Buffer& out, std::string_view title, int height) {
  constexpr int kSearchWidth = 240;
  constexpr size_t kTitleColumns = 118;
  out.put(fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}">
<style>{2}</style>
<rect width="100%" height="100%" fill="#fcfcfa"/>
<text id="title" x="{3}" y="22" text-anchor="middle">{4}</text>
<text id="reset" class="button hidden" x="{5}" y="48" text-anchor="middle">Reset zoom</text>
<foreignObject x="{6}" y="32" width="{7}" height="26">
<input xmlns="http://www.w3.org/1999/xhtml" id="search" type="search" placeholder="Search"/>
</foreignObject>
)",
                      kPageWidth, height, kFlameGraphStyle, kPageWidth / 2,
                      xml(fit_width(title, kTitleColumns)), kPageWidth / 2,
                      kPageWidth - kMargin - kSearchWidth, kSearchWidth));
  int x = kMargin;
  for (const Origin origin : {Origin::kUser, Origin::kKernel, Origin::kKey}) {
    out.put(
        fmt::format(R"(<rect x="{}" y="38" width="12" height="12" fill="{}"/><text x="{}" y="48">{}</text>)",
                    x, colour_of(origin, ""), x + 16, class_of(origin)));
    x += 80;
  }
}

}  // namespace

void put_flame_graph(Buffer& out, const Profile& profile, std::string_view title) {
  std::vector<Box> boxes = lay_out(profile);
  const auto total = static_cast<double>(std::max<uint64_t>(boxes[0].weight, 1));
  std::erase_if(boxes, [&](const Box& box) {
    return box.depth > 0 && static_cast<double>(box.weight) / total * kGraphWidth < kNarrowestBox;
  });
  const int bottom =
      kHeader + (static_cast<int>(std::ranges::max(boxes, {}, &Box::depth).depth + 1) * kRowHeight);

  put_header(out, title.empty() ? "Flame graph" : title, bottom + kFooter);
  out.put(fmt::format(R"(
<text id="details" x="{0}" y="{1}">{2}</text>
<text id="matched" x="{3}" y="48" text-anchor="end"></text>
<g id="frames" data-left="{0}" data-width="{4}" data-character="{5}">
)",
                      kMargin, bottom + 18,
                      boxes.size() == 1 ? "No stacks were recorded." : "Click a frame to zoom.",
                      kPageWidth - 260, kGraphWidth, kCharacterWidth));
  for (const Box& box : boxes) put_box(out, box, total, bottom);
  out.put("</g>\n<script><![CDATA[");
  out.put(kFlameGraphScript);
  out.put("]]></script>\n</svg>\n");
}

}  // namespace sonde::output
