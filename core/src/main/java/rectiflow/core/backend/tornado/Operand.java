package rectiflow.core.backend.tornado;

import java.lang.constant.ConstantDesc;

/** What an operation of a kernel reads. */
sealed interface Operand {
  ValueType type();

  /** A parameter or local variable. Negative ids are the parameters and the base addresses. */
  record Local(int id, ValueType type) implements Operand {}

  /** An int, a float, or the name of a tensor-core shape. */
  record Literal(ConstantDesc value, ValueType type) implements Operand {}

  static Operand of(int value) {
    return new Literal(value, ValueType.INT);
  }

  static Operand of(float value) {
    return new Literal(value, ValueType.FLOAT);
  }
}
