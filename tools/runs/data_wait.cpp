#include "tools/runs/data_wait.h"

#include <algorithm>

namespace dither {

DataWait::DataWait(Device& device) {
  for (Step& each : steps_) each = {device.make_event(), device.make_event()};
}

void DataWait::begin_step(double loading_seconds) {
  step(queued_).loading_seconds = loading_seconds;
  step(queued_).began->record(Queue::compute);
}

void DataWait::end_step() { step(queued_++).ended->record(Queue::compute); }

double DataWait::collect() {
  const Index number = collected_++;
  const Step& own = step(number);
  if (number == 0) return own.loading_seconds;
  own.began->wait();
  return std::min(own.loading_seconds, own.began->seconds_since(*step(number - 1).ended));
}

}  // namespace dither
