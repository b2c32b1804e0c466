package rectiflow.core.backend.tornado;

import java.lang.constant.ClassDesc;

/** The types that generated kernels refer to. TornadoVM's are known by name only. */
enum ValueType {
  VOID("V"),
  INT("I"),
  FLOAT("F"),
  /** Shared memory, or a tensor-core fragment of floats. */
  FLOATS("[F"),
  JAVA_MATH("Ljava/lang/Math;"),
  JAVA_FLOAT("Ljava/lang/Float;"),
  CONTEXT("Luk/ac/manchester/tornado/api/KernelContext;"),
  FLOAT_ARRAY("Luk/ac/manchester/tornado/api/types/arrays/FloatArray;"),
  INT_ARRAY("Luk/ac/manchester/tornado/api/types/arrays/IntArray;"),
  FLOAT4("Luk/ac/manchester/tornado/api/types/vectors/Float4;"),
  /** A tensor-core fragment of 16-bit values. */
  HALVES("[Luk/ac/manchester/tornado/api/types/HalfFloat;"),
  MMA_SHAPE("Luk/ac/manchester/tornado/api/enums/MMAShape;"),
  DEVICE_MATH("Luk/ac/manchester/tornado/api/math/TornadoMath;");

  private final String descriptor;

  ValueType(String descriptor) {
    this.descriptor = descriptor;
  }

  ClassDesc toTornadoClass() {
    return ClassDesc.ofDescriptor(descriptor);
  }
}
