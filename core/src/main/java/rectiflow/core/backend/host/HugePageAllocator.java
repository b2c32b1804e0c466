package rectiflow.core.backend.host;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;

/**
 * Allocates zeroed, lazily committed memory, in 2 MB transparent huge pages on Linux. Those reduce
 * TLB misses and cache set conflicts. An {@link Arena} cannot provide them: it zeroes its memory,
 * and so commits small pages, before {@code madvise} can be called.
 */
@SuppressWarnings("restricted")
final class HugePageAllocator {
  private static final long PAGE_BYTES = 2 << 20;
  private static final int MADV_DONTNEED = 4;
  private static final int MADV_HUGEPAGE = 14;
  private static final boolean IS_LINUX = "Linux".equals(System.getProperty("os.name"));

  private HugePageAllocator() {}

  /** Allocates {@code bytes}, which are freed when {@code arena} closes. */
  static MemorySegment allocate(long bytes, Arena arena) {
    long start =
        (long)
            call(
                "calloc",
                FunctionDescriptor.of(JAVA_LONG, JAVA_LONG, JAVA_LONG),
                1L,
                bytes + PAGE_BYTES);
    if (start == 0) {
      throw new OutOfMemoryError("calloc failed for " + bytes + " bytes");
    }
    long aligned = Math.ceilDiv(start, PAGE_BYTES) * PAGE_BYTES;
    advise(aligned, bytes, MADV_HUGEPAGE);
    return MemorySegment.ofAddress(aligned)
        .reinterpret(bytes, arena, _ -> call("free", FunctionDescriptor.ofVoid(JAVA_LONG), start));
  }

  /** Releases the whole pages within {@code memory} to the OS, until they are next accessed. */
  static void discard(MemorySegment memory) {
    long start = Math.ceilDiv(memory.address(), PAGE_BYTES) * PAGE_BYTES;
    long end = (memory.address() + memory.byteSize()) / PAGE_BYTES * PAGE_BYTES;
    advise(start, end - start, MADV_DONTNEED);
  }

  private static void advise(long address, long bytes, int advice) {
    if (IS_LINUX && bytes > 0) {
      call(
          "madvise",
          FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_INT),
          address,
          bytes,
          advice);
    }
  }

  private static Object call(String function, FunctionDescriptor signature, Object... arguments) {
    Linker linker = Linker.nativeLinker();
    try {
      return linker
          .downcallHandle(linker.defaultLookup().findOrThrow(function), signature)
          .invokeWithArguments(arguments);
    } catch (Throwable cause) {
      throw new LinkageError("cannot call " + function, cause);
    }
  }
}
