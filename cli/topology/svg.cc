#include <algorithm>
#include <array>

#include "cli/topology/outline.h"

namespace assay::cli {
namespace {

// In pixels, for a monospaced font of 12.
constexpr int kCharacterWidth = 8;
constexpr int kLineHeight = 16;
constexpr int kGap = 8;
constexpr int kRowWidth = 1280;
constexpr size_t kCoresInRow = 8;
constexpr size_t kWrapColumn = 44;

// By OutlinePart::Type.
constexpr std::array<std::string_view, 6> kFills = {"#ffffff", "#e9ecef", "#d8ecd5", "#dbe9f8", "#f8f9fa", "#fde7c7"};
constexpr std::string_view kPerformanceFill = "#a9c9ee";
constexpr std::string_view kEfficiencyFill = "#cfe8e4";

// Anything but printable ASCII could be illegal in XML.
std::string Escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '<' || c == '>' || c == '&') {
      escaped += fmt::format("&#{};", int{c});
    } else {
      escaped += c >= ' ' && c <= '~' ? c : '?';
    }
  }
  return escaped;
}

// Drawn from its own top left corner.
struct Picture {
  int width = 0;
  int height = 0;
  std::string elements;

  void Place(const Picture& other, int x, int y) {
    elements += fmt::format("<g transform=\"translate({} {})\">\n{}</g>\n", x, y, other.elements);
    width = std::max(width, x + other.width);
    height = std::max(height, y + other.height);
  }
};

Picture Text(std::string_view text, size_t bold_size = 0) {
  const std::string bold =
      bold_size == 0 ? "" : fmt::format(R"(<tspan font-weight="bold">{}</tspan>)", Escaped(text.substr(0, bold_size)));
  return {static_cast<int>(text.size()) * kCharacterWidth, kLineHeight,
          fmt::format("<text y=\"12\">{}{}</text>\n", bold, Escaped(text.substr(bold_size)))};
}

Picture Framed(const Picture& content, std::string_view fill, int margin) {
  Picture frame{content.width + 2 * margin, content.height + 2 * margin};
  frame.elements = fmt::format("<rect width=\"{}\" height=\"{}\" rx=\"4\" fill=\"{}\" stroke=\"#6c757d\"/>\n",
                               frame.width, frame.height, fill);
  frame.Place(content, margin, margin);
  return frame;
}

// Left to right, in rows of at most `max_width`.
Picture Rows(const std::vector<Picture>& pictures, int max_width, int gap) {
  Picture rows;
  int x = 0;
  int y = 0;
  for (const Picture& picture : pictures) {
    if (x > 0 && x + picture.width > max_width) {
      x = 0;
      y = rows.height + gap;
    }
    rows.Place(picture, x, y);
    x += picture.width + gap;
  }
  return rows;
}

// A box for each core, with the numbers of its threads.
Picture CoreGrid(const OutlinePart& group) {
  const size_t digits = std::to_string(group.cpus.Members().back()).size();
  std::vector<Picture> boxes;
  for (const Core& core : group.cores) {
    Picture threads{static_cast<int>(std::max<size_t>(digits, 2)) * kCharacterWidth};
    for (const int cpu : core.cpus.Members()) threads.Place(Text(std::to_string(cpu)), 0, threads.height);
    boxes.push_back(Framed(threads, core.kind == CoreKind::kEfficiency ? kEfficiencyFill : kPerformanceFill, 4));
  }
  return Rows(boxes, (boxes[0].width + 4) * static_cast<int>(kCoresInRow), 4);
}

Picture Heading(const OutlinePart& part, size_t columns) {
  std::vector<std::string> lines = {part.title};
  // The boxes of the cores already show their CPUs.
  for (size_t i = part.cores.empty() ? 0 : 1; i < part.details.size(); ++i) {
    const std::string detail = part.details[i] + (i + 1 < part.details.size() ? "," : "");
    if (lines.back().size() + detail.size() >= columns) {
      lines.push_back(detail);
    } else {
      lines.back() += " " + detail;
    }
  }
  Picture heading = Text(lines[0], part.title.size());
  for (size_t i = 1; i < lines.size(); ++i) heading.Place(Text(lines[i]), 0, heading.height);
  return heading;
}

Picture Draw(const OutlinePart& part, int max_width) {
  std::vector<Picture> inside;
  inside.reserve(part.children.size() + 1);
  if (!part.cores.empty()) inside.push_back(CoreGrid(part));
  for (const OutlinePart& child : part.children) inside.push_back(Draw(child, max_width - 2 * kGap));
  const Picture body = Rows(inside, max_width - 2 * kGap, kGap);
  Picture content = Heading(part, std::max(kWrapColumn, static_cast<size_t>(body.width / kCharacterWidth)));
  if (!inside.empty()) content.Place(body, 0, content.height + kGap / 2);
  return Framed(content, kFills.at(static_cast<size_t>(part.type)), kGap);
}

}  // namespace

std::string OutlineAsSvg(const OutlinePart& machine) {
  Picture page;
  page.Place(Draw(machine, kRowWidth), 1, 1);
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"monospace\" font-size=\"12\">\n<title>{2}</title>\n{3}</svg>\n",
      page.width + 1, page.height + 1, Escaped(machine.Summary()), page.elements);
}

}  // namespace assay::cli
