package rectiflow.core.backend.reference;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import rectiflow.core.backend.common.ScalarOps;
import rectiflow.core.graph.Convolution;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Node;
import rectiflow.core.plan.Step;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.View;

/** Each kind of step, written as its definition. Sums are kept in double precision. */
final class ReferenceKernels {
  private final Function<Node, MemorySegment> buffers;

  ReferenceKernels(Function<Node, MemorySegment> buffers) {
    this.buffers = buffers;
  }

  void run(Step step) {
    switch (step) {
      case Step.Composite _ -> throw new AssertionError(step + " was not decomposed");
      case Step.Copy copy -> copy(copy);
      case Step.Fused fused -> runFused(fused);
      case Step.Convolve convolve -> convolve(convolve);
    }
  }

  private void copy(Step.Copy step) {
    float[] source = load(step.source());
    MemorySegment target = buffers.apply(step.target());
    for (int i = 0; i < step.from().shape().size(); i++) {
      target.setAtIndex(JAVA_FLOAT, step.to().position(i), source[step.from().position(i)]);
    }
  }

  private void runFused(Step.Fused step) {
    List<float[]> reads = step.reads().stream().map(this::load).toList();
    List<View> readViews = step.reads().stream().map(step::view).toList();
    List<double[]> sums =
        step.writes().stream().map(node -> new double[node.shape().size()]).toList();
    List<View> sumViews = step.writes().stream().map(step::view).toList();
    for (int i = 0; i < sums.size(); i++) {
      Arrays.fill(sums.get(i), step.stores().get(i).initialValue());
    }
    float[] values = new float[reads.size() + step.instructions().size()];
    for (int element = 0; element < step.domain().size(); element++) {
      int next = 0;
      for (; next < reads.size(); next++) {
        values[next] = reads.get(next)[readViews.get(next).position(element)];
      }
      for (Step.Instruction instruction : step.instructions()) {
        values[next++] =
            ScalarOps.apply(
                instruction.op(), values[instruction.left()], values[instruction.right()]);
      }
      for (int i = 0; i < sums.size(); i++) {
        Step.Store store = step.stores().get(i);
        double[] sum = sums.get(i);
        int index = sumViews.get(i).position(element);
        sum[index] =
            store.reduction() == ElementwiseOp.ADD
                ? sum[index] + values[store.value()]
                : Math.max(sum[index], values[store.value()]);
      }
    }
    for (int i = 0; i < sums.size(); i++) {
      store(sums.get(i), step.stores().get(i).target());
    }
  }

  /**
   * Iterates over every triple of an input, a weight and an output element that one multiplication
   * relates.
   */
  private void convolve(Step.Convolve step) {
    Convolution convolution = step.op().convolution();
    Shape input = convolution.input();
    Shape output = convolution.shape(Operand.OUTPUT);
    int channels = convolution.inputChannels();
    int outputChannels = convolution.outputChannels();
    int kernelWidth = convolution.horizontal().size();
    float[] first = load(step.first());
    float[] second = load(step.second());
    double[] sums = new double[step.result().shape().size()];
    for (int position = 0; position < convolution.countPositions(); position++) {
      int example = position / (output.dim(1) * output.dim(2));
      for (int tap = 0; tap < convolution.vertical().size() * kernelWidth; tap++) {
        int y =
            convolution.vertical().computeInputStart(position / output.dim(2) % output.dim(1))
                + tap / kernelWidth;
        int x =
            convolution.horizontal().computeInputStart(position % output.dim(2))
                + tap % kernelWidth;
        if (y < 0 || y >= input.dim(1) || x < 0 || x >= input.dim(2)) {
          continue;
        }
        int pixel = (example * input.dim(1) + y) * input.dim(2) + x;
        for (int channel = 0; channel < channels; channel++) {
          for (int outputChannel = 0; outputChannel < outputChannels; outputChannel++) {
            int inputIndex = pixel * channels + channel;
            int weightIndex =
                ((example % convolution.weightCount() + tap) * channels + channel) * outputChannels
                    + outputChannel;
            int outputIndex = position * outputChannels + outputChannel;
            switch (step.op().result()) {
              case INPUT -> sums[inputIndex] += (double) first[weightIndex] * second[outputIndex];
              case WEIGHT -> sums[weightIndex] += (double) first[inputIndex] * second[outputIndex];
              case OUTPUT -> sums[outputIndex] += (double) first[inputIndex] * second[weightIndex];
            }
          }
        }
      }
    }
    store(sums, step.result());
  }

  private float[] load(Node node) {
    return buffers.apply(node).toArray(JAVA_FLOAT);
  }

  private void store(double[] values, Node node) {
    MemorySegment buffer = buffers.apply(node);
    for (int i = 0; i < values.length; i++) {
      buffer.setAtIndex(JAVA_FLOAT, i, (float) values[i]);
    }
  }
}
