/* Copies tensors to, from and between GPUs for ONNX Runtime. */
#pragma once

#include "devices.h"

/* Gives null if there is no GPU. */
OrtStatus *transfer_create(OrtDataTransferImpl **out, devices *all);
