package rectiflow.apps.mpi;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import java.util.OptionalInt;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class LauncherEnvironmentTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "HOME=/",
        "SLURM_NTASKS=8 SLURM_PROCID=0",
        "SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0",
        "OMPI_COMM_WORLD_SIZE=1 SLURM_STEP_NUM_TASKS=4",
        "PMI_SIZE=1 MPI_LOCALNRANKS=1"
      })
  void singleProcessNeedsNoMpiEvenInBatchScript(String variables) {
    assertThat(LauncherEnvironment.of(parseEnvironment(variables))).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "OMPI_COMM_WORLD_SIZE=4 SLURM_STEP_NUM_TASKS=2",
        "SLURM_STEP_NUM_TASKS=4 PMIX_RANK=3",
        "SLURM_STEP_NUM_TASKS=4 PMI_SIZE=4"
      })
  void readsProcessCountOfMpirunAndSrun(String variables) {
    assertThat(LauncherEnvironment.of(parseEnvironment(variables)))
        .contains(new LauncherEnvironment(OptionalInt.of(4)));
  }

  @Test
  void otherPmixLauncherHasNoProcessCount() {
    assertThat(LauncherEnvironment.of(parseEnvironment("PMIX_RANK=1")))
        .contains(new LauncherEnvironment(OptionalInt.empty()));
  }

  @ParameterizedTest
  @CsvSource({
    "SLURM_STEP_NUM_TASKS=4, srun without PMIx",
    "PMI_SIZE=4, another MPI",
    "PMI_SIZE=4 MPI_LOCALNRANKS=2 SLURM_STEP_NUM_TASKS=2, another MPI",
    "MV2_COMM_WORLD_SIZE=4, another MPI",
    "OMPI_COMM_WORLD_SIZE=many, not a valid process count"
  })
  void rejectsUnsupportedLaunchersAndInvalidCounts(String variables, String cause) {
    assertThatThrownBy(() -> LauncherEnvironment.of(parseEnvironment(variables)))
        .hasMessageContaining(cause);
  }

  private static Map<String, String> parseEnvironment(String variables) {
    return Stream.of(variables.split(" "))
        .map(variable -> variable.split("="))
        .collect(Collectors.toMap(parts -> parts[0], parts -> parts[1]));
  }
}
