package rectiflow.core.backend.tornado;

import static rectiflow.core.backend.tornado.ValueType.CONTEXT;
import static rectiflow.core.backend.tornado.ValueType.DEVICE_MATH;
import static rectiflow.core.backend.tornado.ValueType.FLOAT;
import static rectiflow.core.backend.tornado.ValueType.FLOAT4;
import static rectiflow.core.backend.tornado.ValueType.FLOATS;
import static rectiflow.core.backend.tornado.ValueType.FLOAT_ARRAY;
import static rectiflow.core.backend.tornado.ValueType.HALVES;
import static rectiflow.core.backend.tornado.ValueType.INT;
import static rectiflow.core.backend.tornado.ValueType.INT_ARRAY;
import static rectiflow.core.backend.tornado.ValueType.JAVA_FLOAT;
import static rectiflow.core.backend.tornado.ValueType.JAVA_MATH;
import static rectiflow.core.backend.tornado.ValueType.VOID;

import java.lang.classfile.Opcode;

/**
 * The instruction set of kernels: JVM opcodes, and the methods that TornadoVM has intrinsics for.
 */
enum Operation {
  MOVE(VOID, Opcode.NOP),
  INT_ADD(INT, Opcode.IADD),
  INT_MULTIPLY(INT, Opcode.IMUL),
  INT_DIVIDE(INT, Opcode.IDIV),
  AND(INT, Opcode.IAND),
  OR(INT, Opcode.IOR),
  XOR(INT, Opcode.IXOR),
  SHIFT_RIGHT(INT, Opcode.ISHR),
  SHIFT_RIGHT_UNSIGNED(INT, Opcode.IUSHR),
  INT_MIN(INT, JAVA_MATH, "min"),
  ADD(FLOAT, Opcode.FADD),
  SUBTRACT(FLOAT, Opcode.FSUB),
  MULTIPLY(FLOAT, Opcode.FMUL),
  DIVIDE(FLOAT, Opcode.FDIV),
  COMPARE(INT, Opcode.FCMPL),
  INT_TO_FLOAT(FLOAT, Opcode.I2F),
  FLOAT_TO_BITS(INT, JAVA_FLOAT, "floatToRawIntBits"),
  BITS_TO_FLOAT(FLOAT, JAVA_FLOAT, "intBitsToFloat"),
  MAX(FLOAT, JAVA_MATH, "max"),
  ABS(FLOAT, JAVA_MATH, "abs"),
  SQRT(FLOAT, DEVICE_MATH, "sqrt"),
  EXP(FLOAT, DEVICE_MATH, "exp"),
  LOG(FLOAT, DEVICE_MATH, "log"),
  SIN(FLOAT, DEVICE_MATH, "sin"),
  COS(FLOAT, DEVICE_MATH, "cos"),
  NEW_FLOAT4(FLOAT4, Opcode.INVOKESPECIAL, FLOAT4, "<init>"),
  GET_X(FLOAT, Opcode.INVOKEVIRTUAL, FLOAT4, "getX"),
  GET_Y(FLOAT, Opcode.INVOKEVIRTUAL, FLOAT4, "getY"),
  GET_Z(FLOAT, Opcode.INVOKEVIRTUAL, FLOAT4, "getZ"),
  GET_W(FLOAT, Opcode.INVOKEVIRTUAL, FLOAT4, "getW"),
  LOAD_TABLE(INT, Opcode.INVOKEVIRTUAL, INT_ARRAY, "get"),
  LOAD(FLOAT, Opcode.INVOKEVIRTUAL, FLOAT_ARRAY, "get"),
  LOAD_VECTOR(FLOAT4, Opcode.INVOKEVIRTUAL, FLOAT_ARRAY, "getFloat4"),
  STORE(VOID, Opcode.INVOKEVIRTUAL, FLOAT_ARRAY, "set"),
  STORE_VECTOR(VOID, Opcode.INVOKEVIRTUAL, FLOAT_ARRAY, "setFloat4"),
  LOAD_SHARED(FLOAT, Opcode.FALOAD),
  STORE_SHARED(VOID, Opcode.FASTORE),
  LOAD_SHARED_VECTOR(FLOAT4, "loadLocalFloat4"),
  BARRIER(VOID, "localBarrier"),
  COPY_ASYNC(VOID, "asyncCopyToLocal"),
  COPY_VECTOR_ASYNC(VOID, "asyncCopyToLocal16"),
  COMMIT_COPIES(VOID, "asyncCopyCommit"),
  AWAIT_COPIES(VOID, "asyncCopyWaitGroup"),
  NEW_ACCUMULATOR(FLOATS, "mmaFragment"),
  READ_ACCUMULATOR(FLOAT, Opcode.FALOAD),
  LOAD_TF32_MATRICES(FLOATS, "mmaLoadATF32Unrounded"),
  GET_LOW_MATRICES(FLOATS, "mmaPairLowTF32"),
  GET_HIGH_MATRICES(FLOATS, "mmaPairHighTF32"),
  NEW_TF32_A(FLOATS, "mmaFragmentATF32"),
  NEW_TF32_B(FLOATS, "mmaFragmentBTF32Unrounded"),
  MMA_TF32(FLOATS, "mmaTF32"),
  NEW_BF16_A(HALVES, "mmaFragmentA"),
  NEW_BF16_B(HALVES, "mmaFragmentB"),
  MMA_BF16(FLOATS, "mmaBF16");

  final ValueType result;
  final Opcode opcode;
  final ValueType owner;
  final String method;

  /** An opcode. */
  Operation(ValueType result, Opcode opcode) {
    this(result, opcode, VOID, "");
  }

  /** A static method. */
  Operation(ValueType result, ValueType owner, String method) {
    this(result, Opcode.INVOKESTATIC, owner, method);
  }

  /** A method of the kernel context. */
  Operation(ValueType result, String method) {
    this(result, Opcode.INVOKEVIRTUAL, CONTEXT, method);
  }

  Operation(ValueType result, Opcode opcode, ValueType owner, String method) {
    this.result = result;
    this.opcode = opcode;
    this.owner = owner;
    this.method = method;
  }

  /** Whether it is arithmetic on registers, which can be moved to where its result is used. */
  boolean isMovable() {
    return this != MOVE && compareTo(LOAD_TABLE) < 0;
  }
}
