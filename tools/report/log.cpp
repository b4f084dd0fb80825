#include "tools/report/log.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <fstream>
#include <nlohmann/json.hpp>
#include <optional>

#include "kernels/core/error.h"

namespace dither::report {
namespace {

using Json = nlohmann::json;

constexpr std::streamsize kLongestLine = 1 << 20;

// Takes one line's figures as the parser meets them, since a log has too many lines to build a tree
// for each. Null becomes NaN.
struct Line final : Json::json_sax_t {
  std::optional<double> step, seconds, gradient_norm;
  std::array<std::optional<double>, kMetrics.size()> metrics;

  bool key(std::string& name) override {
    using namespace std::string_view_literals;
    if (depth_ != 1) return true;
    if (name == "step"sv) target_ = &step;
    if (name == "train_seconds"sv) target_ = &seconds;
    if (name == "grad_norm"sv) target_ = &gradient_norm;
    for (const Metric metric : kMetrics) {
      if (name == std::string_view(kMetricKeys[metric])) target_ = &metrics[metric];
    }
    return true;
  }
  bool null() override { return take(NAN); }
  bool number_integer(std::int64_t value) override { return take(static_cast<double>(value)); }
  bool number_unsigned(std::uint64_t value) override { return take(static_cast<double>(value)); }
  bool number_float(double value, const std::string&) override { return take(value); }
  bool boolean(bool) override { return target_ == nullptr; }
  bool string(std::string&) override { return target_ == nullptr; }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return ++depth_, target_ == nullptr; }
  bool start_array(std::size_t size) override { return start_object(size); }
  bool end_object() override { return --depth_, true; }
  bool end_array() override { return end_object(); }
  bool parse_error(std::size_t, const std::string&, const Json::exception&) override {
    return false;
  }

 private:
  bool take(double value) {
    if (target_ != nullptr) *std::exchange(target_, nullptr) = value;
    return true;
  }

  std::optional<double>* target_ = nullptr;
  int depth_ = 0;
};

bool is_null(const std::optional<double>& figure) { return figure && std::isnan(*figure); }

Index next_round_step(Index step) {
  Index unit = 1;
  while (step >= 1000 * unit) unit *= 10;
  return (step / unit + 1) * unit;
}

class Reduction {
 public:
  void add(const Line& line) {
    const double number = line.step.value_or(NAN);
    require(number >= 0 && number <= 0x1p53 && number == std::floor(number),
            "it has no whole number as its step");
    const auto step = static_cast<Index>(number);
    if (line.metrics[kLoss] && step != log_.last_step) add_update(step, line);
    for (const Metric metric : {kValidationLoss, kFid}) {
      const double value = line.metrics[metric].value_or(NAN);
      if (std::isnan(value)) continue;
      log_.curves[metric][step] = {value, 0};
      keep_loss();
    }
  }

  Log finish() {
    keep_loss();
    for (const Metric metric : {kValidationLoss, kFid}) {
      for (auto& [step, point] : log_.curves[metric]) point.seconds = seconds_at(step);
    }
    return std::move(log_);
  }

 private:
  void add_update(Index step, const Line& line) {
    require(step > log_.last_step, "step {} follows step {}", step, log_.last_step);
    log_.last_step = step;
    log_.diverged |= is_null(line.metrics[kLoss]) || is_null(line.gradient_norm);
    if (log_.diverged) return;
    seconds_ = line.seconds.value_or(NAN);
    require(seconds_ >= 0, "it has no train_seconds");
    window_.emplace_back(step, line.metrics[kLoss].value_or(NAN));
    while (window_.front().first <= step - std::min(ceil_div(step, Index{10}), kLongestWindow))
      window_.pop_front();
    if (step < next_kept_) return;
    keep_loss();
    next_kept_ = next_round_step(step);
  }

  // Summed afresh: a running sum would never recover its digits after a spike.
  void keep_loss() {
    if (window_.empty()) return;
    double sum = 0;
    for (const auto& update : window_) sum += update.second;
    log_.curves[kLoss][window_.back().first] = {sum / static_cast<double>(window_.size()),
                                                seconds_};
  }

  // An evaluation may be added long after its step.
  double seconds_at(Index step) const {
    const Curve& loss = log_.curves[kLoss];
    const auto after = loss.lower_bound(step);
    if (after == loss.end()) return seconds_;
    const auto [start, begun] =
        after == loss.begin() ? Curve::value_type(0, {0, 0}) : *std::prev(after);
    return std::lerp(begun.seconds, after->second.seconds,
                     static_cast<double>(step - start) / static_cast<double>(after->first - start));
  }

  Log log_;
  std::deque<std::pair<Index, double>> window_;
  double seconds_ = 0;
  Index next_kept_ = 0;
};

}  // namespace

Log read_log(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  require(file.is_open(), "cannot open {}: {}", path.string(), std::strerror(errno));
  Reduction reduction;
  std::string buffer(kLongestLine, '\0');
  for (Index number = 1; !file.eof(); ++number) {
    file.getline(buffer.data(), kLongestLine);
    const std::string_view text(buffer.data(), file.gcount() - (file.good() ? 1 : 0));
    // What a power cut leaves, and where `train` cuts the log too.
    if (text.find('\0') != std::string_view::npos) break;
    try {
      require(file.good() || file.eof(), "it cannot be read, or is longer than 1 MiB");
      if (text.find_first_not_of(" \t\r") == std::string_view::npos) continue;
      Line line;
      const bool whole = Json::sax_parse(text, &line);
      require(whole || file.eof(), "it is not JSON with numbers for its figures");
      if (whole) reduction.add(line);
    } catch (const Error& error) {
      fail("{}, line {}: {}", path.string(), number, error.what());
    }
  }
  return reduction.finish();
}

}  // namespace dither::report
