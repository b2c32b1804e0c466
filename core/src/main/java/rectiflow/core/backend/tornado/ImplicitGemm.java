package rectiflow.core.backend.tornado;

import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.graph.KernelSpec;

/**
 * One part of a convolution as matrix products C = A B, where A is the im2col matrix (pixels x
 * taps) of an image, or for the weight gradient its transpose. There is one product for each
 * example of a batched product, and one for each phase of a strided input gradient.
 */
record ImplicitGemm(Convolution convolution, Operand result) {
  /**
   * The patches along one image axis.
   *
   * @param inputSize the size of the image that patches are taken from
   * @param pixelCount the number of patches
   */
  record Axis(int inputSize, int pixelCount, int stride, int tapCount) {
    /** The extent that the patches cover, padding included. */
    int getPaddedExtent() {
      return (pixelCount - 1) * stride + tapCount;
    }
  }

  boolean isTransposed() {
    return result == Operand.WEIGHT;
  }

  Axis getVertical() {
    return createAxis(convolution.vertical(), convolution.input().dim(1));
  }

  Axis getHorizontal() {
    return createAxis(convolution.horizontal(), convolution.input().dim(2));
  }

  private Axis createAxis(KernelSpec kernel, int inputSize) {
    int positions = kernel.computeOutputSize(inputSize);
    return result == Operand.INPUT
        ? new Axis(
            positions,
            Math.ceilDiv(inputSize, kernel.stride()),
            1,
            Math.ceilDiv(kernel.size(), kernel.stride()))
        : new Axis(inputSize, positions, kernel.stride(), kernel.size());
  }

  int getImageCount() {
    return convolution.input().dim(0) / convolution.weightCount();
  }

  /** The channels of the image that patches are taken from. */
  int getChannelCount() {
    return result == Operand.INPUT ? convolution.outputChannels() : convolution.inputChannels();
  }

  int getTapCount() {
    return getVertical().tapCount * getHorizontal().tapCount;
  }

  int getPixelCount() {
    return getImageCount() * getVertical().pixelCount * getHorizontal().pixelCount;
  }

  int getRowCount() {
    return isTransposed() ? getTapCount() * getChannelCount() : getPixelCount();
  }

  int getColumnCount() {
    return result == Operand.INPUT ? convolution.inputChannels() : convolution.outputChannels();
  }

  int getDepth() {
    return isTransposed() ? getPixelCount() : getTapCount() * getChannelCount();
  }

  int getResultSize() {
    return convolution.shape(result).size();
  }

  int getInstanceCount() {
    return convolution.weightCount()
        * (result == Operand.INPUT
            ? convolution.vertical().stride() * convolution.horizontal().stride()
            : 1);
  }

  /** Whether B is contiguous along the depth, and not along its columns. */
  boolean isWeightTransposed() {
    return result == Operand.INPUT;
  }

  /** The index arithmetic of one product. */
  final class Instance {
    private final IntValue example;
    private final Phase vertical;
    private final Phase horizontal;

    Instance(IntValue index) {
      boolean hasPhases = result == Operand.INPUT && convolution.weightCount() == 1;
      IntValue phase = index.times(hasPhases ? 1 : 0);
      example = index.times(hasPhases ? 0 : 1);
      int strideX = convolution.horizontal().stride();
      vertical = new Phase(convolution.vertical(), getVertical(), phase.dividedBy(strideX));
      horizontal = new Phase(convolution.horizontal(), getHorizontal(), phase.modulo(strideX));
    }

    /** An element of A; {@code tap} counts taps times channels. */
    Element locatePatch(IntValue pixel, IntValue tap) {
      Axis down = getVertical();
      Axis across = getHorizontal();
      int channelCount = getChannelCount();
      int rowSize = across.inputSize * channelCount;
      IndexMap pixels =
          IndexMap.of(
              getImageCount(),
              down.inputSize * rowSize,
              down.pixelCount,
              down.stride * rowSize,
              across.pixelCount,
              across.stride * channelCount);
      IndexMap taps =
          IndexMap.of(down.tapCount, rowSize, across.tapCount, channelCount, channelCount, 1);
      IntValue index =
          example
              .times(getImageCount() * down.inputSize * rowSize)
              .plus(vertical.origin.times(rowSize))
              .plus(horizontal.origin.times(channelCount))
              .plus(pixels.apply(pixel))
              .plus(taps.apply(tap));
      IntValue tapIndex = tap.dividedBy(channelCount);
      IntValue y =
          pixel
              .dividedBy(across.pixelCount)
              .modulo(down.pixelCount)
              .times(down.stride)
              .plus(tapIndex.dividedBy(across.tapCount).atMost(down.tapCount - 1));
      IntValue x =
          pixel
              .modulo(across.pixelCount)
              .times(across.stride)
              .plus(tapIndex.modulo(across.tapCount));
      return new Element(index, isInImage(y, x));
    }

    /** An element of the padded image, whose pixels are numbered row by row through the batch. */
    Element locatePadded(IntValue position, IntValue channel) {
      Axis down = getVertical();
      Axis across = getHorizontal();
      IntValue line = position.dividedBy(across.getPaddedExtent());
      IntValue image = line.dividedBy(down.getPaddedExtent());
      IntValue y = line.modulo(down.getPaddedExtent());
      IntValue x = position.modulo(across.getPaddedExtent());
      IntValue pixel =
          image
              .times(down.inputSize)
              .plus(y)
              .plus(vertical.origin)
              .times(across.inputSize)
              .plus(x)
              .plus(horizontal.origin);
      return new Element(
          pixel.times(getChannelCount()).plus(channel),
          isInImage(y, x).and(image.isBelow(getImageCount())));
    }

    private BranchCondition isInImage(IntValue y, IntValue x) {
      return y.plus(vertical.origin)
          .isWithin(getVertical().inputSize)
          .and(x.plus(horizontal.origin).isWithin(getHorizontal().inputSize));
    }

    /** An element of B. */
    Element locateOther(IntValue depth, IntValue column) {
      IntValue start = example.times(getDepth() * getColumnCount());
      if (result != Operand.INPUT) {
        return new Element(
            start.plus(depth.times(getColumnCount())).plus(column), BranchCondition.TRUE);
      }
      int featureCount = convolution.outputChannels();
      IntValue tapIndex = depth.dividedBy(featureCount);
      Element y = vertical.locateTap(tapIndex.dividedBy(getHorizontal().tapCount));
      Element x = horizontal.locateTap(tapIndex.modulo(getHorizontal().tapCount));
      IntValue tap = y.index().times(convolution.horizontal().size()).plus(x.index());
      return new Element(
          start
              .plus(tap.times(convolution.inputChannels()).plus(column).times(featureCount))
              .plus(depth.modulo(featureCount)),
          y.isValid().and(x.isValid()));
    }

    /** The row of the result tensor for a row of C that is in bounds. The index is, too. */
    Element locateResultRow(IntValue row) {
      if (result != Operand.INPUT || getInstanceCount() == convolution.weightCount()) {
        return new Element(example.times(getRowCount()).plus(row), BranchCondition.TRUE);
      }
      int height = convolution.input().dim(1);
      int width = convolution.input().dim(2);
      IntValue line = row.dividedBy(getHorizontal().pixelCount);
      IntValue y = vertical.locatePixel(line.modulo(getVertical().pixelCount));
      IntValue x = horizontal.locatePixel(row.modulo(getHorizontal().pixelCount));
      return new Element(
          line.dividedBy(getVertical().pixelCount)
              .times(height)
              .plus(y.atMost(height - 1))
              .times(width)
              .plus(x.atMost(width - 1)),
          y.isBelow(height).and(x.isBelow(width)));
    }
  }

  /**
   * Along one axis, the input pixels that are equal modulo the stride meet every stride-th tap, in
   * reverse order. Phases with fewer taps are padded with zero weights, so all share their code.
   */
  private final class Phase {
    /** The image coordinate of the first patch's first tap. */
    final IntValue origin;

    private final KernelSpec kernel;
    private final Axis axis;
    private final IntValue phase;

    Phase(KernelSpec kernel, Axis axis, IntValue phase) {
      this.kernel = kernel;
      this.axis = axis;
      this.phase = phase;
      origin =
          result == Operand.INPUT
              ? phase.plus(kernel.padding()).dividedBy(kernel.stride()).plus(1 - axis.tapCount)
              : phase.plus(-kernel.padding());
    }

    Element locateTap(IntValue tap) {
      IntValue index =
          phase
              .plus(kernel.padding())
              .modulo(kernel.stride())
              .plus(tap.times(-1).plus(axis.tapCount - 1).times(kernel.stride()));
      return new Element(index, index.isBelow(kernel.size()));
    }

    IntValue locatePixel(IntValue pixel) {
      return pixel.times(kernel.stride()).plus(phase);
    }
  }
}
