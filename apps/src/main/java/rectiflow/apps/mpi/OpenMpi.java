package rectiflow.apps.mpi;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Map;
import rectiflow.core.InvalidInputException;
import rectiflow.flows.Team;

/**
 * Bindings to Open MPI's C library, for use by the initialising thread only. Handles are the
 * addresses of global objects, which is specific to Open MPI. Any MPI error aborts the job.
 */
@SuppressWarnings("restricted")
final class OpenMpi implements Team {
  /** Versions 3 to 5 share this ABI. */
  private static final String LIBRARY =
      System.getProperty("os.name").startsWith("Mac") ? "libmpi.40.dylib" : "libmpi.so.40";

  private static final long IN_PLACE = 1;
  private static final int THREAD_FUNNELED = 1;
  private static final int MAX_PROCESSOR_NAME = 256;
  private static final int MAX_MESSAGE_FLOATS = 1 << 22;

  /** Environment variables that are set unless the user has set them. */
  private static final Map<String, String> DEFAULT_ENVIRONMENT =
      Map.of(
          // A busy-waiting process starves the threads that share its core.
          "OMPI_MCA_mpi_yield_when_idle", "1",
          // Network libraries would handle SIGSEGV, which the JVM raises in normal operation.
          "UCX_ERROR_SIGNALS", "SIGILL,SIGBUS,SIGFPE",
          "IPATH_NO_BACKTRACE", "1",
          "HFI_NO_BACKTRACE", "1");

  private final SymbolLookup library;
  private final MemorySegment world;
  private final long floatType;
  private final long sumOp;
  private final MethodHandle allReduce;
  private final int size;
  private final int rank;
  private MemorySegment messageBuffer = MemorySegment.NULL;

  /** Initialises MPI, and blocks until every process has done so. */
  OpenMpi() {
    Arena arena = Arena.ofAuto();
    DEFAULT_ENVIRONMENT.forEach((name, value) ->
        callFunction(
            Linker.nativeLinker().defaultLookup(),
            "setenv",
            arena.allocateFrom(name),
            arena.allocateFrom(value),
            0));
    library = loadLibrary();
    world = library.findOrThrow("ompi_mpi_comm_world");
    floatType = library.findOrThrow("ompi_mpi_float").address();
    sumOp = library.findOrThrow("ompi_mpi_op_sum").address();
    // With pointers as longs, a call allocates nothing.
    allReduce =
        createDowncall(
            library,
            "MPI_Allreduce",
            JAVA_LONG,
            JAVA_LONG,
            JAVA_INT,
            JAVA_LONG,
            JAVA_LONG,
            JAVA_LONG);
    MemorySegment result = arena.allocate(JAVA_INT);
    callFunction(
        library,
        "MPI_Init_thread",
        MemorySegment.NULL,
        MemorySegment.NULL,
        THREAD_FUNNELED,
        result);
    callFunction(library, "MPI_Comm_size", world, result);
    size = result.get(JAVA_INT, 0);
    callFunction(library, "MPI_Comm_rank", world, result);
    rank = result.get(JAVA_INT, 0);
  }

  private static SymbolLookup loadLibrary() {
    try {
      return SymbolLookup.libraryLookup(LIBRARY, Arena.global());
    } catch (IllegalArgumentException absent) {
      throw new InvalidInputException(
          "several processes need Open MPI 3 or newer, and its %s cannot be loaded; install it (apt install openmpi-bin), or add its directory to LD_LIBRARY_PATH",
          LIBRARY);
    }
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public int rank() {
    return rank;
  }

  @Override
  public void sum(float[] values) {
    int chunkSize = Math.min(values.length, MAX_MESSAGE_FLOATS);
    if (messageBuffer.byteSize() < (long) chunkSize * Float.BYTES) {
      messageBuffer = Arena.ofAuto().allocate(JAVA_FLOAT, chunkSize);
    }
    for (int offset = 0; offset < values.length; ) {
      int count = Math.min(chunkSize, values.length - offset);
      MemorySegment.copy(values, offset, messageBuffer, JAVA_FLOAT, 0, count);
      int status;
      try {
        status =
            (int)
                allReduce.invokeExact(
                    IN_PLACE, messageBuffer.address(), count, floatType, sumOp, world.address());
      } catch (Throwable impossible) {
        throw new LinkageError("cannot call MPI_Allreduce", impossible);
      }
      requireSuccess(status, "MPI_Allreduce");
      MemorySegment.copy(messageBuffer, JAVA_FLOAT, 0, values, offset, count);
      offset += count;
    }
  }

  String getHostName() {
    Arena arena = Arena.ofAuto();
    MemorySegment name = arena.allocate(MAX_PROCESSOR_NAME + 1);
    callFunction(library, "MPI_Get_processor_name", name, arena.allocate(JAVA_INT));
    return name.getString(0);
  }

  /** Finalises MPI, which tells the launcher that this process exits normally. */
  void finish() {
    callFunction(library, "MPI_Finalize");
  }

  /** Terminates all processes, including this one. */
  void abort(int status) {
    callFunction(library, "MPI_Abort", world, status);
  }

  private static MethodHandle createDowncall(
      SymbolLookup lookup, String name, MemoryLayout... parameters) {
    return Linker.nativeLinker()
        .downcallHandle(lookup.findOrThrow(name), FunctionDescriptor.of(JAVA_INT, parameters));
  }

  /** Calls a C function whose arguments are ints and pointers. */
  private static void callFunction(SymbolLookup lookup, String name, Object... arguments) {
    MethodHandle function =
        createDowncall(
            lookup,
            name,
            Arrays.stream(arguments)
                .map(argument -> argument instanceof Integer ? JAVA_INT : ADDRESS)
                .toArray(MemoryLayout[]::new));
    int status;
    try {
      status = (int) function.invokeWithArguments(arguments);
    } catch (Throwable impossible) {
      throw new LinkageError("cannot call " + name, impossible);
    }
    requireSuccess(status, name);
  }

  private static void requireSuccess(int status, String function) {
    if (status != 0) {
      throw new IllegalStateException(function + " failed with code " + status);
    }
  }
}
