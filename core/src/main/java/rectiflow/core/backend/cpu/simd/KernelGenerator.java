package rectiflow.core.backend.cpu.simd;

import static java.lang.constant.ConstantDescs.CD_Object;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_long;
import static java.lang.constant.ConstantDescs.CD_void;
import static java.lang.constant.ConstantDescs.INIT_NAME;
import static java.lang.constant.ConstantDescs.MTD_void;
import static rectiflow.core.backend.cpu.simd.Simd.LANES;

import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodHandles;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Generates a {@link Kernel} as a hidden class. The Vector API keeps vectors in registers only
 * within one method, so ops are composed at generation time into straight-line code:
 *
 * <pre>
 * for (; rows > 0; rows--, each address += its stride)
 *   for (int column = 0; column < columns; column += LANES)
 *     body, at min(column, columns - LANES)
 * </pre>
 */
public final class KernelGenerator {
  private static final ClassDesc SIMD = VectorValue.describe(Simd.class);
  private static final MethodTypeDesc LONG_TO_LONG = MethodTypeDesc.of(CD_long, CD_long);

  private final CodeBuilder code;
  private final VectorValue.Emitter emitter;
  private final int[] addresses;
  private final int offset;

  private KernelGenerator(CodeBuilder code, int bufferCount) {
    this.code = code;
    emitter = new VectorValue.Emitter(code);
    addresses =
        IntStream.range(0, bufferCount).map(_ -> code.allocateLocal(TypeKind.LONG)).toArray();
    offset = code.allocateLocal(TypeKind.LONG);
  }

  /** A kernel over {@code bufferCount} buffers, whose {@code body} processes one vector of each. */
  public static Kernel generate(int bufferCount, Consumer<KernelGenerator> body) {
    byte[] bytes =
        ClassFile.of()
            .build(
                ClassDesc.of(Kernel.class.getName() + "Loop"),
                type ->
                    type.withInterfaceSymbols(VectorValue.describe(Kernel.class))
                        .withMethodBody(
                            INIT_NAME,
                            MTD_void,
                            ClassFile.ACC_PUBLIC,
                            code ->
                                code.aload(0)
                                    .invokespecial(CD_Object, INIT_NAME, MTD_void)
                                    .return_())
                        .withMethodBody(
                            "run",
                            MethodTypeDesc.of(CD_void, CD_long.arrayType(), CD_int, CD_int),
                            ClassFile.ACC_PUBLIC,
                            code -> new KernelGenerator(code, bufferCount).emitLoops(body)));
    try {
      return MethodHandles.lookup()
          .defineHiddenClass(bytes, true)
          .lookupClass()
          .asSubclass(Kernel.class)
          .getConstructor()
          .newInstance();
    } catch (ReflectiveOperationException cause) {
      throw new LinkageError("cannot instantiate a generated kernel", cause);
    }
  }

  public VectorValue load(int buffer) {
    return emitter.load(() -> pushAddress(buffer));
  }

  public void store(int buffer, VectorValue value) {
    value.store(() -> pushAddress(buffer));
  }

  private void pushAddress(int buffer) {
    code.lload(addresses[buffer]).lload(offset).ladd();
  }

  private void emitLoops(Consumer<KernelGenerator> body) {
    int rowCount = code.parameterSlot(1);
    int columnCount = code.parameterSlot(2);
    int column = code.allocateLocal(TypeKind.INT);
    for (int buffer = 0; buffer < addresses.length; buffer++) {
      pushSlot(2 * buffer).invokestatic(SIMD, "toBytes", LONG_TO_LONG).lstore(addresses[buffer]);
    }
    Label nextRow = code.newBoundLabel();
    code.iconst_0().istore(column);
    Label nextVector = code.newBoundLabel();
    code.iload(column)
        .iload(columnCount)
        .invokestatic(SIMD, "computeVectorOffset", MethodTypeDesc.of(CD_long, CD_int, CD_int))
        .lstore(offset);
    body.accept(this);
    code.iinc(column, LANES).iload(column).iload(columnCount).if_icmplt(nextVector);
    for (int buffer = 0; buffer < addresses.length; buffer++) {
      pushSlot(2 * buffer + 1)
          .loadConstant((long) Float.BYTES)
          .lmul()
          .lload(addresses[buffer])
          .ladd()
          .lstore(addresses[buffer]);
    }
    code.iinc(rowCount, -1).iload(rowCount).ifgt(nextRow).return_();
  }

  private CodeBuilder pushSlot(int index) {
    return code.aload(code.parameterSlot(0)).loadConstant(index).laload();
  }
}
