// Arithmetic on columns, in 64-bit integers, decimals of 128 bits, or doubles.
#pragma once

#include "kernels/column/filter.hpp"
#include "kernels/portable/timeline.hpp"

namespace tenon::kernels {

enum class Operation : std::uint8_t { add, subtract, multiply, divide, convert, choose };

/// Floats, or else numbers whose digits are read as signed words.
struct NumberOperand {
  Compared values;
  /// An exact result takes the digits times this, and a double the digits over it.
  std::int64_t scale = 1;
};

struct Calculation {
  Operation operation;
  /// `convert` has only the first, and `choose` takes that where `marks` says yes.
  NumberOperand a;
  NumberOperand b;
  const Truth* marks = nullptr;
  bool is_real = false;
  /// Of an exact result: its bytes, and a bound that its size must be below.
  Row width = 8;
  Int128 bound = 0;
};

/// Writes the values, and a byte for each that is 0 for a null. False if an operand is no word, or
/// a result passes its bound or might differ from the host's. Waits for the queue.
bool calculate(const Calculation& calculation, Row rows, void* values, std::uint8_t* is_valid,
               Queue queue);

}  // namespace tenon::kernels
