package rectiflow.apps;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.library.cycle_detection.Cycle;
import com.tngtech.archunit.library.cycle_detection.CycleDetector;
import com.tngtech.archunit.library.cycle_detection.Edge;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ArchitectureTest {
  private static final String ROOT = "rectiflow.";
  private static final String TEST_CLASS_DIRECTORY =
      ArchitectureTest.class.getProtectionDomain().getCodeSource().getLocation().getPath();
  private static final JavaClasses CLASSES =
      new ClassFileImporter()
          .withImportOption(location -> !location.contains(TEST_CLASS_DIRECTORY))
          .importPackages("rectiflow");

  /** The dependencies that may close a cycle, as origin and target without the root package. */
  private static final Set<String> ALLOWED_BACK_EDGES =
      Set.of(
          // The documented entry points are factory methods on Backend and Flow.
          "core.backend.Backend -> core.backend.Backends",
          "flows.Flow -> flows.Training",
          // In the kernel DSL, a value emits its code into the builder that created it, and a
          // comparison of values is a condition over values.
          "core.backend.tornado.IntValue -> core.backend.tornado.KernelBuilder",
          "core.backend.tornado.IntValue -> core.backend.tornado.BranchCondition");

  @Test
  void onlyCpuBackendUsesVectorApi() {
    noClasses()
        .that()
        .resideOutsideOfPackage("rectiflow.core.backend.cpu..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("jdk.incubator.vector")
        .check(CLASSES);
  }

  @Test
  void onlyTornadoBackendUsesTornadoVm() {
    noClasses()
        .that()
        .resideOutsideOfPackage("rectiflow.core.backend.tornado")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("uk.ac.manchester..")
        .check(CLASSES);
  }

  @Test
  void onlyCoreDependsOnBackendInternals() {
    noClasses()
        .that()
        .resideOutsideOfPackage("rectiflow.core..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("rectiflow.core.backend.*..", "rectiflow.core.plan")
        .check(CLASSES);
  }

  @Test
  void otherBackendsDoNotDependOnCpuBackend() {
    noClasses()
        .that()
        .resideOutsideOfPackage("rectiflow.core.backend.cpu..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("rectiflow.core.backend.cpu..")
        .check(CLASSES);
  }

  @Test
  void packagesHaveNoCycles() {
    slices().matching("rectiflow.(**)").should().beFreeOfCycles().check(CLASSES);
  }

  @ParameterizedTest
  @ValueSource(strings = {"core", "nn", "flows", "apps"})
  void topLevelClassesHaveNoCycles(String module) {
    Set<ClassEdge> edges =
        listClassEdges().stream()
            .filter(edge -> edge.getOrigin().startsWith(module + "."))
            .filter(edge -> !ALLOWED_BACK_EDGES.contains(edge.toString()))
            .collect(Collectors.toSet());
    Set<String> classNames =
        edges.stream()
            .flatMap(edge -> Stream.of(edge.getOrigin(), edge.getTarget()))
            .collect(Collectors.toSet());
    assertThat(edges).isNotEmpty();
    assertThat(CycleDetector.detectCycles(classNames, edges)).map(Cycle::getEdges).isEmpty();
  }

  @Test
  void allowedBackEdgesExist() {
    assertThat(listClassEdges()).map(ClassEdge::toString).containsAll(ALLOWED_BACK_EDGES);
  }

  /** Omits a type's dependencies on its own subtypes, as in static factories and sealed types. */
  private static Set<ClassEdge> listClassEdges() {
    return CLASSES.stream()
        .flatMap(type -> type.getDirectDependenciesFromSelf().stream())
        .flatMap(dependency -> {
          JavaClass origin = findTopLevelClass(dependency.getOriginClass());
          JavaClass target = findTopLevelClass(dependency.getTargetClass().getBaseComponentType());
          return target.getName().startsWith(ROOT) && !target.isAssignableTo(origin.getName())
              ? Stream.of(
                  new ClassEdge(
                      origin.getName().substring(ROOT.length()),
                      target.getName().substring(ROOT.length())))
              : Stream.empty();
        })
        .collect(Collectors.toSet());
  }

  private static JavaClass findTopLevelClass(JavaClass type) {
    return type.getEnclosingClass().map(ArchitectureTest::findTopLevelClass).orElse(type);
  }

  private record ClassEdge(String origin, String target) implements Edge<String> {
    @Override
    public String getOrigin() {
      return origin;
    }

    @Override
    public String getTarget() {
      return target;
    }

    @Override
    public String toString() {
      return origin + " -> " + target;
    }
  }
}
