// A change of layout: an image with interleaved colours becomes three planes.

#include <cstdint>
#include <iostream>
#include <vector>

#include <lanewise/ops/permute.h>

int main() {
  using namespace lanewise;
  const Device device = Device::open_default();
  const std::vector<uint8_t> pixels{10, 20, 30, 11, 21, 31,   // Two pixels of red, green and blue,
                                    12, 22, 32, 13, 23, 33};  // and two below them.
  const Tensor image = Tensor::from(device, pixels, {2, 2, 3});

  Commands commands(device);
  const Tensor planes = permute(commands, image, {2, 0, 1});
  commands.submit();
  std::cout << image.shape().to_string() << " became " << planes.shape().to_string() << '\n';

  // A view of one plane copies nothing.
  const Tensor green = planes.at(0, 1);
  return green.to_vector<uint8_t>() == std::vector<uint8_t>{20, 21, 22, 23} ? 0 : 1;
}
