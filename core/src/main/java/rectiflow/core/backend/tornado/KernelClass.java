package rectiflow.core.backend.tornado;

import static java.lang.constant.ConstantDescs.CD_Integer;
import static java.lang.constant.ConstantDescs.CD_int;
import static java.lang.constant.ConstantDescs.CD_void;

import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Label;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A {@link Kernel} as a class in a loader of its own. TornadoVM compiles from the class file, which
 * it reads as a resource, so a hidden class would not do.
 */
final class KernelClass extends ClassLoader {
  private static final int METHOD_FLAGS = ClassFile.ACC_PUBLIC | ClassFile.ACC_STATIC;
  private static final int CONTEXT = 0;
  private static final int TABLE = 1;
  private static final int FIRST_ARRAY = 2;

  private final Kernel kernel;
  private final Function<ValueType, ClassDesc> types;
  private final List<KernelBody> bodies;
  private final String name;
  private final byte[] bytes;

  private KernelClass(Kernel kernel, Function<ValueType, ClassDesc> types) {
    super(KernelClass.class.getClassLoader());
    this.kernel = kernel;
    this.types = types;
    bodies = kernel.branches().stream().map(Kernel.Branch::body).distinct().toList();
    // TornadoVM's disk cache is keyed by source, so the name depends only on the code.
    name =
        "kernel_"
            + Long.toHexString(
                UUID.nameUUIDFromBytes(writeClass("kernel")).getLeastSignificantBits());
    bytes = writeClass(name);
  }

  /** Returns the kernel's entry method, with {@code types} giving the classes that it calls. */
  static Method define(Kernel kernel, Function<ValueType, ClassDesc> types) {
    KernelClass loader = new KernelClass(kernel, types);
    Class<?> defined = loader.defineClass(loader.name, loader.bytes, 0, loader.bytes.length);
    return Stream.of(defined.getMethods())
        .filter(method -> method.getName().equals(loader.name))
        .findFirst()
        .orElseThrow();
  }

  @Override
  public @Nullable InputStream getResourceAsStream(String resource) {
    return resource.equals(name + ".class")
        ? new ByteArrayInputStream(bytes)
        : super.getResourceAsStream(resource);
  }

  private byte[] writeClass(String className) {
    ClassDesc self = ClassDesc.of(className);
    List<ValueType> parameters = new ArrayList<>(List.of(ValueType.CONTEXT, ValueType.INT_ARRAY));
    parameters.addAll(Collections.nCopies(kernel.arrayCount(), ValueType.FLOAT_ARRAY));
    return ClassFile.of()
        .build(
            self,
            type -> {
              type.withMethodBody(
                  className, describe(parameters), METHOD_FLAGS, code -> writeEntry(code, self));
              for (KernelBody body : bodies) {
                type.withMethodBody(
                    getName(body),
                    describe(body),
                    METHOD_FLAGS,
                    code -> MethodWriter.write(code, body, types));
              }
            });
  }

  private void writeEntry(CodeBuilder code, ClassDesc self) {
    ClassDesc context = types.apply(ValueType.CONTEXT);
    int shared = code.allocateLocal(TypeKind.REFERENCE);
    code.aload(CONTEXT)
        .loadConstant(Math.max(1, kernel.getSharedSize()))
        .invokevirtual(
            context,
            "allocateFloatLocalArray",
            MethodTypeDesc.of(types.apply(ValueType.FLOATS), CD_int))
        .astore(shared);
    int thread = readIndex(code, "localIdx", kernel.getThreadCount() - 1);
    int block = readIndex(code, "groupIdx", Integer.MAX_VALUE);
    Label end = code.newLabel();
    int firstBlock = 0;
    int firstRow = 0;
    for (Kernel.Branch branch : kernel.branches()) {
      KernelBody body = branch.body();
      int endBlock = firstBlock + branch.rowCount() * body.blockCount();
      boolean isLast = endBlock == kernel.countBlocks();
      Label next = code.newLabel();
      if (!isLast) {
        code.iload(block).loadConstant(endBlock).if_icmpge(next);
      }
      code.aload(CONTEXT).aload(shared).aload(TABLE).iload(thread).loadConstant(firstRow);
      if (branch.rowCount() > 1) {
        pushRelativeBlock(code, block, firstBlock)
            .loadConstant(body.blockCount())
            .idiv()
            .loadConstant(body.slotCount())
            .imul()
            .iadd();
        pushRelativeBlock(code, block, firstBlock).loadConstant(body.blockCount()).irem();
      } else {
        pushRelativeBlock(code, block, firstBlock);
      }
      branch.arrayOfSlot().forEach(array -> code.aload(FIRST_ARRAY + array));
      code.invokestatic(self, getName(body), describe(body));
      // PoCL miscompiles a branch that contains barriers unless it also ends with one.
      if (kernel.branches().size() > 1 && body.sharedSize() > 0) {
        code.aload(CONTEXT)
            .invokevirtual(context, Operation.BARRIER.method, MethodTypeDesc.of(CD_void));
      }
      if (!isLast) {
        code.goto_(end).labelBinding(next);
      }
      firstBlock = endBlock;
      firstRow += branch.rowCount() * body.slotCount();
    }
    code.labelBinding(end).return_();
  }

  /** The mask tells the device's compiler the range of the index. */
  private int readIndex(CodeBuilder code, String field, int mask) {
    int slot = code.allocateLocal(TypeKind.INT);
    code.aload(CONTEXT)
        .getfield(types.apply(ValueType.CONTEXT), field, CD_Integer)
        .invokevirtual(CD_Integer, "intValue", MethodTypeDesc.of(CD_int))
        .loadConstant(mask)
        .iand()
        .istore(slot);
    return slot;
  }

  private static CodeBuilder pushRelativeBlock(CodeBuilder code, int block, int firstBlock) {
    return code.iload(block).loadConstant(firstBlock).isub().loadConstant(Integer.MAX_VALUE).iand();
  }

  private String getName(KernelBody body) {
    return "body" + bodies.indexOf(body);
  }

  private MethodTypeDesc describe(KernelBody body) {
    return describe(body.getParameters().stream().map(Operand::type).toList());
  }

  private MethodTypeDesc describe(List<ValueType> parameters) {
    return MethodTypeDesc.of(CD_void, parameters.stream().map(types).toList());
  }
}
