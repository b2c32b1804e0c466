package rectiflow.core.backend.tornado;

import java.util.List;

/** Structured kernel code. Equal code compiles once. */
sealed interface Statement {
  /** Applies an operation. The target has the type void if there is no result. */
  record Assignment(Operand.Local target, Operation operation, List<Operand> operands)
      implements Statement {}

  /** Chooses by the sign of an int. */
  record Branch(Operand value, List<Statement> ifNonNegative, List<Statement> otherwise)
      implements Statement {}

  /** Counts from 0 to {@code count - 1}. */
  record Loop(Operand.Local counter, Operand count, List<Statement> body) implements Statement {}
}
