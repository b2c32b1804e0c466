package rectiflow.flows.train;

import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.flows.batch.Communicator;

/** The end of a data-parallel step: the all-reduce of the gradients, and the weight update. */
public final class DistributedOptimizerStep {
  public final Program program;
  private final Communicator communicator;
  private final GradientBucket bucket;
  private final float[] gradients;
  private final float[] lossAndSeconds = new float[2];

  /** Compiles the optimizer's graph. */
  public DistributedOptimizerStep(
      Communicator communicator, TrainingStep.OptimizerGraph optimizer, Session session) {
    this.communicator = communicator;
    bucket = optimizer.bucket();
    program = session.compile(optimizer.graph());
    gradients = new float[bucket.localSum().shape().size()];
  }

  /**
   * Applies the gradients that {@code backward} has computed, and returns the whole batch's loss.
   */
  public float applyGradients(Program backward, double localLoss, double localSeconds) {
    backward.read(bucket.localSum(), gradients);
    communicator.allReduceSum().accept(gradients);
    program.write(bucket.globalSum(), gradients);
    program.run();
    lossAndSeconds[0] = (float) localLoss;
    lossAndSeconds[1] = communicator.rank() == 0 ? (float) localSeconds : 0;
    communicator.allReduceSum().accept(lossAndSeconds);
    return lossAndSeconds[0];
  }

  /**
   * The elapsed time of rank 0 at the last step. Budgets use it, so that all ranks stop together.
   */
  public double getSeconds() {
    return lossAndSeconds[1];
  }

  /** Sets that time, from a checkpoint. */
  public void setSeconds(double seconds) {
    lossAndSeconds[1] = (float) seconds;
  }
}
