package rectiflow.core.backend.common;

/**
 * Formula 26.2.17 of Abramowitz and Stegun: the normal distribution's tail, to within 1e-7, as its
 * density times a polynomial in t = 1 / (1 + p x).
 */
public final class NormalCdf {
  public static final float DENSITY_AT_ZERO = 0.3989423f;
  public static final float P = 0.2316419f;
  public static final float B1 = 0.31938154f;
  public static final float B2 = -0.35656378f;
  public static final float B3 = 1.7814779f;
  public static final float B4 = -1.8212559f;
  public static final float B5 = 1.3302745f;

  private NormalCdf() {}
}
