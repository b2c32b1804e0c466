package rectiflow.apps.mpi;

import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;
import rectiflow.core.InvalidInputException;

/**
 * The MPI launcher that started this process, as detected from environment variables.
 *
 * @param processCount the number of processes that it started, if it reports that
 */
record LauncherEnvironment(OptionalInt processCount) {
  static final String LAUNCH_HINT = "start it with Open MPI's mpirun, or with srun --mpi=pmix";

  private static final String OPEN_MPI = "OMPI_COMM_WORLD_SIZE";

  /** Only srun sets this. A batch script's one process has SLURM_NTASKS too. */
  private static final String SLURM = "SLURM_STEP_NUM_TASKS";

  private static final String PMI = "PMI_SIZE";
  private static final String PMIX = "PMIX_RANK";
  private static final String MVAPICH = "MV2_COMM_WORLD_SIZE";

  /** Set by the mpiexec of MPICH and of Intel MPI. */
  private static final String HYDRA = "MPI_LOCALNRANKS";

  /** Returns empty for a single process. Throws if the launcher is incompatible with Open MPI. */
  static Optional<LauncherEnvironment> of(Map<String, String> environment) {
    // Within a Slurm job, srun starts only mpirun's daemons, so its count has lowest priority.
    Optional<String> sizeVariable =
        Stream.of(OPEN_MPI, MVAPICH, PMI, SLURM).filter(environment::containsKey).findFirst();
    if (sizeVariable.isEmpty()) {
      return environment.containsKey(PMIX)
          ? Optional.of(new LauncherEnvironment(OptionalInt.empty()))
          : Optional.empty();
    }
    String count = environment.getOrDefault(sizeVariable.get(), "");
    if (!count.matches("[1-9][0-9]{0,8}")) {
      throw new InvalidInputException(
          "%s is '%s', which is not a valid process count; unset it", sizeVariable.get(), count);
    }
    if (count.equals("1")) {
      return Optional.empty();
    }
    boolean isSupported =
        switch (sizeVariable.get()) {
          case OPEN_MPI -> true;
          case PMI -> environment.containsKey(SLURM) && !environment.containsKey(HYDRA);
          case SLURM -> environment.containsKey(PMIX);
          default -> false;
        };
    if (!isSupported) {
      throw new InvalidInputException(
          "this is one of %s processes (%s) from %s, so they cannot communicate; %s",
          count,
          sizeVariable.get(),
          sizeVariable.get().equals(SLURM) ? "srun without PMIx" : "another MPI's launcher",
          LAUNCH_HINT);
    }
    return Optional.of(new LauncherEnvironment(OptionalInt.of(Integer.parseInt(count))));
  }
}
