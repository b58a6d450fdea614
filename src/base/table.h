#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace lanewise {

enum class Align : uint8_t { left, right };

struct Column {
  std::string heading;
  Align align = Align::left;
};

/// Text in columns, each as wide as its widest cell.
class Table {
 public:
  explicit Table(std::vector<Column> columns);

  /// Cells that are missing at the end stay blank.
  void add_row(std::vector<std::string> cells);

  /// The headings and the rows, each ended by a newline.
  std::string to_string() const;

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace lanewise
