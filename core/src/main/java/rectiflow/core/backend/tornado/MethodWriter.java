package rectiflow.core.backend.tornado;

import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.classfile.instruction.ConvertInstruction;
import java.lang.classfile.instruction.OperatorInstruction;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import rectiflow.core.backend.tornado.Operand.Local;

/**
 * Writes a {@link KernelBody} as the bytecode of a static method. Unused values are dropped, and
 * those used once stay on the operand stack, which keeps large bodies within the JVM's 64 KB.
 */
final class MethodWriter {
  private final Function<ValueType, ClassDesc> types;
  private final Map<Local, Integer> slots = new HashMap<>();
  private final Map<Operand, Integer> useCounts = new HashMap<>();
  private final Map<Local, Integer> assignmentCounts = new HashMap<>();
  private final Map<Operand, Statement.Assignment> deferred = new HashMap<>();
  private final Set<Statement> dropped = Collections.newSetFromMap(new IdentityHashMap<>());

  private MethodWriter(Function<ValueType, ClassDesc> types) {
    this.types = types;
  }

  static void write(CodeBuilder code, KernelBody body, Function<ValueType, ClassDesc> types) {
    MethodWriter writer = new MethodWriter(types);
    List<Local> parameters = body.getParameters();
    IntStream.range(0, parameters.size())
        .forEach(i -> writer.slots.put(parameters.get(i), code.parameterSlot(i)));
    writer.countAssignments(body.statements());
    writer.countUses(body.statements());
    writer.writeBlock(code, body.statements());
    code.return_();
  }

  private void countAssignments(List<Statement> statements) {
    for (Statement statement : statements) {
      switch (statement) {
        case Statement.Assignment assignment ->
            assignmentCounts.merge(assignment.target(), 1, Integer::sum);
        case Statement.Branch branch ->
            Stream.of(branch.ifNonNegative(), branch.otherwise()).forEach(this::countAssignments);
        case Statement.Loop loop -> countAssignments(loop.body());
      }
    }
  }

  /** Going backwards, every use of a value is seen before its definition. */
  private void countUses(List<Statement> statements) {
    for (Statement statement : statements.reversed()) {
      switch (statement) {
        case Statement.Assignment assignment -> {
          if (isMovable(assignment) && !useCounts.containsKey(assignment.target())) {
            dropped.add(assignment);
          } else {
            assignment.operands().forEach(operand -> useCounts.merge(operand, 1, Integer::sum));
          }
        }
        case Statement.Branch branch -> {
          countUses(branch.otherwise());
          countUses(branch.ifNonNegative());
          useCounts.merge(branch.value(), 1, Integer::sum);
        }
        case Statement.Loop loop -> {
          countUses(loop.body());
          useCounts.merge(loop.count(), 1, Integer::sum);
        }
      }
    }
  }

  private boolean isMovable(Statement.Assignment assignment) {
    return assignment.operation().isMovable()
        && assignmentCounts.getOrDefault(assignment.target(), 0) == 1;
  }

  private void writeBlock(CodeBuilder block, List<Statement> statements) {
    for (Statement statement : statements) {
      switch (statement) {
        case Statement.Assignment assignment -> writeAssignment(block, assignment);
        case Statement.Branch branch -> {
          push(block, branch.value());
          if (branch.otherwise().isEmpty()) {
            block.ifThen(Opcode.IFGE, then -> writeBlock(then, branch.ifNonNegative()));
          } else {
            block.ifThenElse(
                Opcode.IFGE,
                then -> writeBlock(then, branch.ifNonNegative()),
                otherwise -> writeBlock(otherwise, branch.otherwise()));
          }
        }
        case Statement.Loop loop -> writeLoop(block, loop);
      }
    }
  }

  private void writeLoop(CodeBuilder block, Statement.Loop loop) {
    int counter = block.allocateLocal(TypeKind.INT);
    slots.put(loop.counter(), counter);
    block.iconst_0().istore(counter);
    Label start = block.newBoundLabel();
    push(block.iload(counter), loop.count());
    block.ifThen(
        Opcode.IF_ICMPLT,
        body -> {
          writeBlock(body, loop.body());
          body.iinc(counter, 1).goto_(start);
        });
  }

  private void writeAssignment(CodeBuilder block, Statement.Assignment assignment) {
    Local target = assignment.target();
    if (dropped.contains(assignment)) {
      return;
    }
    if (isMovable(assignment) && useCounts.getOrDefault(target, 0) == 1) {
      deferred.put(target, assignment);
      return;
    }
    evaluate(block, assignment);
    if (target.type() != ValueType.VOID) {
      TypeKind kind = getKind(target);
      block.storeLocal(kind, slots.computeIfAbsent(target, _ -> block.allocateLocal(kind)));
    }
  }

  private void evaluate(CodeBuilder block, Statement.Assignment assignment) {
    Operation operation = assignment.operation();
    ClassDesc owner = types.apply(operation.owner);
    if (operation.opcode == Opcode.INVOKESPECIAL) {
      block.new_(owner).dup();
    }
    assignment.operands().forEach(operand -> push(block, operand));
    switch (operation.opcode.kind()) {
      case INVOKE -> {
        List<ClassDesc> parameters =
            assignment.operands().stream()
                .skip(operation.opcode == Opcode.INVOKEVIRTUAL ? 1 : 0)
                .map(operand -> types.apply(operand.type()))
                .toList();
        ClassDesc result =
            types.apply(
                operation.opcode == Opcode.INVOKESPECIAL ? ValueType.VOID : operation.result);
        block.invoke(
            operation.opcode,
            owner,
            operation.method,
            MethodTypeDesc.of(result, parameters),
            false);
      }
      case OPERATOR -> block.with(OperatorInstruction.of(operation.opcode));
      case CONVERT -> block.with(ConvertInstruction.of(operation.opcode));
      case ARRAY_LOAD -> block.faload();
      case ARRAY_STORE -> block.fastore();
      case NOP -> {}
      default -> throw new AssertionError(operation + " has an unexpected opcode");
    }
  }

  private void push(CodeBuilder block, Operand operand) {
    switch (operand) {
      case Operand.Literal(String name, ValueType type) ->
          block.getstatic(types.apply(type), name, types.apply(type));
      case Operand.Literal literal -> block.loadConstant(literal.value());
      case Local local -> {
        Statement.Assignment definition = deferred.remove(local);
        if (definition == null) {
          block.loadLocal(getKind(local), Objects.requireNonNull(slots.get(local)));
        } else {
          evaluate(block, definition);
        }
      }
    }
  }

  private TypeKind getKind(Local local) {
    return TypeKind.from(types.apply(local.type()));
  }
}
