package rectiflow.core.backend.host;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import rectiflow.core.backend.Program;
import rectiflow.core.backend.Session;
import rectiflow.core.backend.common.Preconditions;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.plan.Aliasing;
import rectiflow.core.plan.BufferLocation;
import rectiflow.core.plan.Plan;
import rectiflow.core.plan.Step;
import rectiflow.core.tensor.Tensor;

/**
 * A session in host memory. Its lock keeps that memory from being freed under a running program,
 * whose kernels may use raw addresses.
 */
public final class HostSession implements Session {
  /** The backend-specific compiler of steps. */
  @FunctionalInterface
  public interface Compiler {
    /** Compiles {@code steps}, given each node's buffer and an allocator for scratch memory. */
    Executable compile(List<Step> steps, Function<Node, MemorySegment> buffers, HostMemory memory);
  }

  private final Compiler compiler;
  private final HostMemory memory = new HostMemory();
  private final Map<Node, MemorySegment> variables = new HashMap<>();
  private final List<HostProgram> programs = new ArrayList<>();

  private final SharedArena sharedArena;

  /**
   * A session whose programs store their temporaries in {@code sharedArena}, and so run one at a
   * time.
   */
  public HostSession(Compiler compiler, SharedArena sharedArena) {
    this.compiler = compiler;
    this.sharedArena = sharedArena;
  }

  @Override
  public synchronized Program compile(Graph graph) {
    programs.add(new HostProgram(createPlan(graph), graph));
    return programs.getLast();
  }

  /** Plans a graph, and throws if the plan exceeds the memory limit. */
  public static Plan createPlan(Graph graph) {
    Plan plan = Plan.of(graph);
    long variables =
        plan.leaves().stream()
            .filter(node -> node.op() instanceof Op.Variable)
            .mapToLong(node -> node.shape().size())
            .sum();
    Preconditions.requireMemory(
        (plan.arenaSize() + variables) * Float.BYTES,
        HostMemory.INSTALLED_BYTES,
        "the machine's memory");
    return plan;
  }

  @Override
  public synchronized void write(Node variable, Tensor value) {
    Preconditions.requireVariable(variable, value.shape());
    upload(value.toArray(), getBuffer(variable));
    programs.forEach(program -> program.weightsChanged |= program.convOperands.contains(variable));
  }

  @Override
  public synchronized Tensor read(Node variable) {
    Preconditions.requireVariable(variable, variable.shape());
    MemorySegment buffer = getBuffer(variable);
    return Tensor.build(variable.shape(), values -> download(buffer, values));
  }

  @Override
  public synchronized void close() {
    memory.close();
  }

  private MemorySegment getBuffer(Node variable) {
    return variables.computeIfAbsent(variable, _ -> memory.allocate(variable.shape().size()));
  }

  private static MemorySegment slice(MemorySegment arena, long offset, Node node) {
    return arena.asSlice(offset * Float.BYTES, (long) node.shape().size() * Float.BYTES);
  }

  private static void upload(float[] values, MemorySegment buffer) {
    MemorySegment.copy(values, 0, buffer, JAVA_FLOAT, 0, values.length);
  }

  private static void download(MemorySegment buffer, float[] values) {
    MemorySegment.copy(buffer, JAVA_FLOAT, 0, values, 0, values.length);
  }

  private final class HostProgram implements Program {
    private final Map<Node, MemorySegment> inputs = new HashMap<>();
    private final Map<Node, MemorySegment> outputs = new HashMap<>();
    private final Executable executable;
    private final Set<Node> convOperands;
    private final Set<Node> updatedVariables;

    /** The programs whose convolution operands this one updates. */
    private final List<HostProgram> dependents = new ArrayList<>();

    private boolean weightsChanged = true;

    HostProgram(Plan plan, Graph graph) {
      convOperands =
          plan.steps().stream()
              .filter(Step.Convolve.class::isInstance)
              .flatMap(step -> step.reads().stream())
              .map(Aliasing::findOwner)
              .collect(Collectors.toSet());
      updatedVariables =
          graph.updates().stream().map(Graph.Update::variable).collect(Collectors.toSet());
      for (HostProgram other : programs) {
        other.registerIfDependent(this);
        registerIfDependent(other);
      }
      MemorySegment persistent = memory.allocate(plan.persistentSize());
      long transientSize = plan.arenaSize() - plan.persistentSize();
      sharedArena.discardBeyond(transientSize);
      MemorySegment transientBuffer = sharedArena.acquire(transientSize, memory);
      Function<Node, MemorySegment> buffers =
          node ->
              switch (plan.locate(node)) {
                case BufferLocation.InArena(long offset) when offset < plan.persistentSize() ->
                    slice(persistent, offset, node);
                case BufferLocation.InArena(long offset) ->
                    slice(transientBuffer, offset - plan.persistentSize(), node);
                case BufferLocation.InVariable(Node variable) -> getBuffer(variable);
              };
      for (Node leaf : plan.leaves()) {
        if (leaf.op() instanceof Op.Constant(Tensor value)) {
          upload(value.toArray(), buffers.apply(leaf));
        } else if (leaf.op() instanceof Op.Input) {
          inputs.put(leaf, buffers.apply(leaf));
        }
      }
      plan.outputs().forEach((output, owner) -> outputs.put(output, buffers.apply(owner)));
      executable = compiler.compile(plan.steps(), buffers, memory);
    }

    private void registerIfDependent(HostProgram other) {
      if (!Collections.disjoint(updatedVariables, other.convOperands)) {
        dependents.add(other);
      }
    }

    @Override
    public void write(Node input, float[] values) {
      Preconditions.requireInput(input, values);
      MemorySegment buffer = inputs.get(input);
      if (buffer != null) {
        upload(values, buffer);
      }
    }

    @Override
    public void run() {
      synchronized (HostSession.this) {
        if (!memory.isOpen()) {
          throw new IllegalStateException("the session is closed");
        }
        sharedArena.run(executable, weightsChanged);
        weightsChanged = false;
        for (int i = 0; i < dependents.size(); i++) {
          dependents.get(i).weightsChanged = true;
        }
      }
    }

    @Override
    public void read(Node output, float[] values) {
      Preconditions.requireOutput(outputs.containsKey(output), output, values);
      download(Objects.requireNonNull(outputs.get(output)), values);
    }
  }
}
