/** Data-parallel execution in processes that {@code mpirun} or {@code srun} has started. */
@NullMarked
package rectiflow.apps.mpi;

import org.jspecify.annotations.NullMarked;
