package rectiflow.core.backend.tornado;

import java.lang.constant.ClassDesc;
import java.util.List;

/** Stand-ins for the TornadoVM classes that generated kernels call, with the same method names. */
public final class EmulatedApi {
  private EmulatedApi() {}

  static ClassDesc toClass(ValueType type) {
    Class<?> emulated =
        switch (type) {
          case CONTEXT -> EmulatedThread.class;
          case FLOAT_ARRAY -> FloatArray.class;
          case INT_ARRAY -> IntArray.class;
          case FLOAT4 -> Float4.class;
          case HALVES -> int[].class;
          case MMA_SHAPE -> MmaShape.class;
          case DEVICE_MATH -> EmulatedApi.class;
          default -> null;
        };
    return emulated == null ? type.toTornadoClass() : emulated.describeConstable().orElseThrow();
  }

  /** A GPU faults on a vector that is not aligned. */
  static int requireAligned(int index) {
    if (index % 4 != 0) {
      throw new IllegalArgumentException("vector address " + index + " is not a multiple of 4");
    }
    return index;
  }

  public enum MmaShape {
    M16N8K8,
    M16N8K16
  }

  public record Float4(float getX, float getY, float getZ, float getW) {
    static Float4 read(float[] values, int index) {
      return new Float4(
          values[requireAligned(index)], values[index + 1], values[index + 2], values[index + 3]);
    }
  }

  public record IntArray(List<Integer> values) {
    public int get(int index) {
      return values.get(index);
    }
  }

  public record FloatArray(float[] values) {
    public float get(int index) {
      return values[index];
    }

    public void set(int index, float value) {
      values[index] = value;
    }

    public Float4 getFloat4(int index) {
      return Float4.read(values, index);
    }

    public void setFloat4(int index, Float4 vector) {
      values[requireAligned(index)] = vector.getX;
      values[index + 1] = vector.getY;
      values[index + 2] = vector.getZ;
      values[index + 3] = vector.getW;
    }
  }

  public static float sqrt(float x) {
    return (float) Math.sqrt(x);
  }

  public static float exp(float x) {
    return (float) Math.exp(x);
  }

  public static float log(float x) {
    return (float) Math.log(x);
  }

  public static float sin(float x) {
    return (float) Math.sin(x);
  }

  public static float cos(float x) {
    return (float) Math.cos(x);
  }
}
