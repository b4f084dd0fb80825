// Each of these is one call to cuDNN.
#include "kernels/convolution/cudnn.h"

namespace dither::kernels {

void run(const Cuda& cuda, const Convolve& args) { cudnn_layers().run(cuda, args); }
void run(const Cuda& cuda, const AddBias& args) { cudnn_layers().run(cuda, args); }
void run(const Cuda& cuda, const Rectify& args) { cudnn_layers().run(cuda, args); }
void run(const Cuda& cuda, const Pool& args) { cudnn_layers().run(cuda, args); }

}  // namespace dither::kernels
