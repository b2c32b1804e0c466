package rectiflow.flows.metric;

import java.util.Arrays;
import java.util.Objects;
import org.ejml.data.DMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.factory.DecompositionFactory_DDRM;
import org.ejml.interfaces.decomposition.EigenDecomposition_F64;
import rectiflow.core.InvalidInputException;
import rectiflow.core.tensor.Tensor;

/** The Frechet distance: the squared W2 between Gaussians that are fitted to two sets of points. */
public final class Frechet {
  private record Gaussian(DMatrixRMaj mean, DMatrixRMaj covariance) {}

  private Frechet() {}

  /** Takes two sets of N x D, which may differ in N. */
  public static double distance(Tensor first, Tensor second) {
    if (!first.shape().dropBatchAxis().equals(second.shape().dropBatchAxis())
        || Math.min(first.shape().dim(0), second.shape().dim(0)) < 2) {
      throw new InvalidInputException(
          "the Frechet distance needs two or more points of one shape in each set, but got %s and %s",
          first.shape(), second.shape());
    }
    Gaussian firstFit = fitGaussian(first);
    Gaussian secondFit = fitGaussian(second);
    // This has the eigenvalues of the covariances' product, and unlike that it is symmetric.
    DMatrixRMaj root = computeSquareRoot(firstFit.covariance);
    DMatrixRMaj cross =
        computeSquareRoot(multiplyMatrices(root, multiplyMatrices(secondFit.covariance, root)));
    double distance =
        CommonOps_DDRM.trace(firstFit.covariance)
            + CommonOps_DDRM.trace(secondFit.covariance)
            - 2 * CommonOps_DDRM.trace(cross);
    for (int i = 0; i < firstFit.mean.getNumElements(); i++) {
      distance += Math.pow(firstFit.mean.get(i) - secondFit.mean.get(i), 2);
    }
    return Math.max(0, distance);
  }

  private static Gaussian fitGaussian(Tensor points) {
    int count = points.shape().dim(0);
    int size = points.shape().dropBatchAxis().size();
    DMatrixRMaj mean = new DMatrixRMaj(size, 1);
    for (int i = 0; i < count * size; i++) {
      mean.data[i % size] += (double) points.get(i) / count;
    }
    DMatrixRMaj centered = new DMatrixRMaj(count, size);
    Arrays.setAll(centered.data, i -> points.get(i) - mean.data[i % size]);
    DMatrixRMaj covariance = new DMatrixRMaj(size, size);
    CommonOps_DDRM.multTransA(1.0 / (count - 1), centered, centered, covariance);
    return new Gaussian(mean, covariance);
  }

  private static DMatrixRMaj multiplyMatrices(DMatrixRMaj left, DMatrixRMaj right) {
    DMatrixRMaj result = new DMatrixRMaj(left.numRows, right.numCols);
    CommonOps_DDRM.mult(left, right, result);
    return result;
  }

  private static DMatrixRMaj computeSquareRoot(DMatrixRMaj symmetric) {
    int size = symmetric.numRows;
    EigenDecomposition_F64<DMatrixRMaj> eigen = DecompositionFactory_DDRM.eig(size, true, true);
    if (!eigen.decompose(symmetric.copy())) {
      throw new ArithmeticException("a covariance has no square root; are the samples finite?");
    }
    DMatrixRMaj root = new DMatrixRMaj(size, size);
    for (int i = 0; i < size; i++) {
      // Rounding takes the eigenvalues of a singular covariance just below 0.
      double value = Math.sqrt(Math.max(0, eigen.getEigenvalue(i).real));
      DMatrixRMaj vector = Objects.requireNonNull(eigen.getEigenVector(i));
      CommonOps_DDRM.multAddTransB(value, vector, vector, root);
    }
    return root;
  }
}
