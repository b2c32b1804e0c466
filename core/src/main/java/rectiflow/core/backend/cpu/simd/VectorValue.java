package rectiflow.core.backend.cpu.simd;

import java.lang.classfile.CodeBuilder;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.IntVector;
import jdk.incubator.vector.Vector;
import jdk.incubator.vector.VectorMask;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;

/**
 * An SSA value in a kernel under generation. Each method emits one Vector API call, unless the
 * kernel has already computed that value. All are exactly rounded, so every JIT tier gives bitwise
 * identical results.
 */
public record VectorValue(Emitter emitter, int local, Class<?> type) {
  public VectorValue plus(VectorValue other) {
    return call("add", other);
  }

  VectorValue plus(float number) {
    return plus(constant(number));
  }

  public VectorValue minus(VectorValue other) {
    return call("sub", other);
  }

  VectorValue times(VectorValue other) {
    return call("mul", other);
  }

  public VectorValue times(float number) {
    return times(constant(number));
  }

  /** {@code this * factor + addend}. */
  public VectorValue fma(VectorValue factor, VectorValue addend) {
    return Simd.HAS_FMA ? call("fma", factor, addend) : times(factor).plus(addend);
  }

  public VectorValue constant(float value) {
    return emitter.constant(FloatVector.class, "FLOATS", value, float.class);
  }

  VectorValue intConstant(int value) {
    return emitter.constant(IntVector.class, "INTS", value, int.class);
  }

  /** Calls a method that takes vectors and returns this type. */
  VectorValue call(String method, VectorValue... others) {
    return invoke(type, method, Collections.nCopies(others.length, Vector.class), List.of(others));
  }

  /** The mask of the comparison {@code method}: "lt" or "eq". */
  VectorValue compare(String method, VectorValue other) {
    return invoke(VectorMask.class, method, List.of(Vector.class), List.of(other));
  }

  /** Takes {@code other} where {@code mask} is set, and this elsewhere. */
  VectorValue blend(VectorValue other, VectorValue mask) {
    return invoke(type, "blend", List.of(Vector.class, VectorMask.class), List.of(other, mask));
  }

  /** Applies the {@link VectorOperators.Binary} of this name. */
  VectorValue lanewise(String operator, VectorValue other) {
    return invoke(
        type,
        "lanewise",
        List.of(VectorOperators.Binary.class, Vector.class),
        List.of(operator, other));
  }

  VectorValue shiftLeft(int bits) {
    return invoke(
        type, "lanewise", List.of(VectorOperators.Binary.class, int.class), List.of("LSHL", bits));
  }

  VectorValue shiftRight(int bits) {
    return invoke(
        type, "lanewise", List.of(VectorOperators.Binary.class, int.class), List.of("LSHR", bits));
  }

  /** Reinterprets ints as floats, or floats as ints. */
  VectorValue reinterpret() {
    return type == IntVector.class
        ? invoke(FloatVector.class, "reinterpretAsFloats", List.of(), List.of())
        : invoke(IntVector.class, "reinterpretAsInts", List.of(), List.of());
  }

  void store(Runnable pushAddress) {
    emitter.code.aload(local);
    emitter
        .pushMemoryOperands(pushAddress)
        .invokevirtual(
            describe(type),
            "intoMemorySegment",
            describeMethod(void.class, List.of(MemorySegment.class, long.class, ByteOrder.class)));
  }

  private VectorValue invoke(
      Class<?> result, String method, List<Class<?>> parameters, List<?> arguments) {
    return emitter.emitOnce(
        List.of(this, method, arguments),
        result,
        () -> {
          CodeBuilder code = emitter.code.aload(local);
          for (Object argument : arguments) {
            switch (argument) {
              case VectorValue vector -> code.aload(vector.local);
              case Integer number -> code.loadConstant(number);
              default ->
                  code.getstatic(
                      describe(VectorOperators.class),
                      argument.toString(),
                      describe(
                          argument.equals("XOR")
                              ? VectorOperators.Associative.class
                              : VectorOperators.Binary.class));
            }
          }
          code.invokevirtual(describe(type), method, describeMethod(result, parameters));
        });
  }

  static ClassDesc describe(Class<?> type) {
    return type.describeConstable().orElseThrow();
  }

  private static MethodTypeDesc describeMethod(Class<?> result, List<Class<?>> parameters) {
    return MethodTypeDesc.of(
        describe(result), parameters.stream().map(VectorValue::describe).toList());
  }

  /** Emits the vector values of one kernel, eliminating common subexpressions. */
  static final class Emitter {
    private final CodeBuilder code;
    private final Map<Object, VectorValue> cache = new HashMap<>();

    Emitter(CodeBuilder code) {
      this.code = code;
    }

    VectorValue load(Runnable pushAddress) {
      return emitOnce(
          new Object(),
          FloatVector.class,
          () -> {
            pushSimdField("FLOATS", VectorSpecies.class);
            pushMemoryOperands(pushAddress)
                .invokestatic(
                    describe(FloatVector.class),
                    "fromMemorySegment",
                    describeMethod(
                        FloatVector.class,
                        List.of(
                            VectorSpecies.class,
                            MemorySegment.class,
                            long.class,
                            ByteOrder.class)));
          });
    }

    private VectorValue constant(
        Class<?> type, String species, java.lang.constant.ConstantDesc value, Class<?> element) {
      return emitOnce(
          value,
          type,
          () ->
              pushSimdField(species, VectorSpecies.class)
                  .loadConstant(value)
                  .invokestatic(
                      describe(type),
                      "broadcast",
                      describeMethod(type, List.of(VectorSpecies.class, element))));
    }

    private CodeBuilder pushMemoryOperands(Runnable pushAddress) {
      pushSimdField("ADDRESS_SPACE", MemorySegment.class);
      pushAddress.run();
      code.invokestatic(
          describe(Simd.class), "maskAddress", describeMethod(long.class, List.of(long.class)));
      return pushSimdField("ORDER", ByteOrder.class);
    }

    private CodeBuilder pushSimdField(String field, Class<?> type) {
      return code.getstatic(describe(Simd.class), field, describe(type));
    }

    private VectorValue emitOnce(Object key, Class<?> type, Runnable push) {
      return cache.computeIfAbsent(
          key,
          _ -> {
            push.run();
            int local = code.allocateLocal(TypeKind.REFERENCE);
            code.astore(local);
            return new VectorValue(this, local, type);
          });
    }
  }
}
