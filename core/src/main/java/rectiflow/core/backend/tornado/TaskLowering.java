package rectiflow.core.backend.tornado;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import rectiflow.core.backend.Precision;
import rectiflow.core.graph.Convolution.Operand;
import rectiflow.core.graph.ElementwiseOp;
import rectiflow.core.graph.Graph;
import rectiflow.core.graph.Node;
import rectiflow.core.graph.Op;
import rectiflow.core.plan.Aliasing;
import rectiflow.core.plan.BufferLocation;
import rectiflow.core.plan.Plan;
import rectiflow.core.plan.Step;
import rectiflow.core.tensor.Shape;
import rectiflow.core.tensor.View;

/** Lowers a graph's plan to fused tasks over buffers. */
final class TaskLowering {
  private record LayoutKey(ImplicitGemm gemm, Precision precision) {}

  private final Precision precision;
  private final DeviceLimits limits;
  private final Plan plan;
  private final Fusion fusion = new Fusion();
  private final Map<Node, Buffer> buffers = new HashMap<>();
  private final Map<Node, Buffer> logSumExps = new HashMap<>();
  private final Map<LayoutKey, GemmLayout> layouts = new HashMap<>();

  /** Slices and permutations that their readers take straight from the source. */
  private final Map<Node, Access> views = new HashMap<>();

  private TaskLowering(Graph graph, Precision precision, DeviceLimits limits) {
    this.precision = precision;
    this.limits = limits;
    plan = Plan.createForDevice(graph, node -> findAttentionLayout(node).isPresent());
    plan.outputs()
        .forEach((output, node) ->
            buffers.put(Aliasing.findOwner(node), new Buffer(Buffer.Kind.OUTPUT, output)));
  }

  static Fusion lower(Graph graph, Precision precision, DeviceLimits limits) {
    TaskLowering lowering = new TaskLowering(graph, precision, limits);
    for (Node source : lowering.plan.leaves()) {
      if (StagedInputTask.isWorthStaging(source)) {
        lowering.fusion.add(
            new StagedInputTask(
                source,
                lowering.buffers.computeIfAbsent(source, _ -> new Buffer(source.shape().size()))));
      }
    }
    Set<Node> materialized = lowering.findMaterializedNodes();
    for (Step step : lowering.plan.steps()) {
      switch (step) {
        case Step.Fused fused -> lowering.lowerFused(fused);
        case Step.Copy copy -> lowering.lowerCopy(copy, materialized.contains(copy.target()));
        case Step.Convolve convolve -> lowering.lowerConvolution(convolve);
        case Step.Composite composite -> lowering.lowerAttention(composite.result());
      }
    }
    return lowering.fusion;
  }

  /** The nodes that some step reads in another way than element by element, in order. */
  private Set<Node> findMaterializedNodes() {
    Set<Node> found = new HashSet<>();
    for (Step step : plan.steps()) {
      step.reads().stream()
          .filter(read ->
              switch (step) {
                case Step.Fused fused -> !fused.covers(read);
                case Step.Copy copy ->
                    !IndexMap.of(copy.from()).equals(IndexMap.createDense(read.shape().size()));
                case Step.Convolve _, Step.Composite _ -> true;
              })
          .forEach(read -> found.add(Aliasing.findOwner(read)));
    }
    return found;
  }

  private void lowerFused(Step.Fused step) {
    fusion.add(
        new Pass(
            step.domain().size(),
            step.reads().stream().map(read -> access(read, step.view(read))).toList(),
            step.instructions(),
            step.stores().stream()
                .map(store ->
                    new Pass.Store(
                        store.value(),
                        access(store.target(), step.view(store.target())),
                        step.covers(store.target()) ? ElementwiseOp.COPY : store.reduction()))
                .toList()));
  }

  private void lowerCopy(Step.Copy step, boolean isMaterialized) {
    Access source = access(step.source(), step.from());
    Access target = access(step.target(), step.to());
    // A variable may be overwritten before the view's last reader runs.
    if (!isMaterialized
        && source.buffer().kind() != Buffer.Kind.VARIABLE
        && target.buffer().kind() == Buffer.Kind.TEMPORARY
        && target.equals(Access.of(target.buffer()))) {
      views.put(step.target(), source);
    } else {
      fusion.add(Pass.createCopy(step.from().shape().size(), source, target));
    }
  }

  private void lowerConvolution(Step.Convolve step) {
    ImplicitGemm gemm = new ImplicitGemm(step.op().convolution(), step.op().result());
    Precision stepPrecision = step.op().isFullPrecision() ? Precision.FP32 : precision;
    GemmLayout layout =
        layouts.computeIfAbsent(
            new LayoutKey(gemm, stepPrecision),
            _ -> TileSearch.selectLayout(gemm, stepPrecision, limits));
    boolean isInputGradient = gemm.result() == Operand.INPUT;
    Buffer image = findBuffer(isInputGradient ? step.second() : step.first());
    Buffer other = findBuffer(isInputGradient ? step.first() : step.second());
    Buffer result = findBuffer(step.result());
    int splitCount = layout.tile().splitCount();
    Buffer target = splitCount == 1 ? result : new Buffer((long) splitCount * result.size());
    fusion.add(new GemmTask(layout, stepPrecision, limits, image, other, target));
    if (splitCount > 1) {
      fusion.add(Pass.createPartialSum(target, result));
    }
  }

  private void lowerAttention(Node node) {
    AttentionLayout layout = findAttentionLayout(node).orElseThrow();
    List<Buffer> operands = node.operands().stream().map(this::findBuffer).toList();
    if (node.op() instanceof Op.Attention) {
      Buffer logSumExp = logSumExps.computeIfAbsent(node, _ -> new Buffer(layout.countQueries()));
      fusion.add(
          new AttentionTask(
              AttentionTask.Kind.FORWARD,
              layout,
              precision,
              limits,
              operands,
              List.of(findBuffer(node), logSumExp)));
      return;
    }
    Buffer deltas = new Buffer(layout.countQueries());
    fusion.add(
        new Pass(
            operands.get(1).size(),
            List.of(Access.of(operands.get(1)), Access.of(operands.get(2))),
            List.of(new Step.Instruction(ElementwiseOp.MULTIPLY, 0, 1)),
            List.of(
                new Pass.Store(
                    2,
                    new Access(deltas, 0, IndexMap.of(deltas.size(), 1, layout.headWidth(), 0)),
                    ElementwiseOp.ADD))));
    List<Buffer> reads =
        List.of(
            operands.getFirst(),
            operands.get(2),
            Objects.requireNonNull(logSumExps.get(node.operands().get(1))),
            deltas);
    for (AttentionTask.Kind kind :
        List.of(AttentionTask.Kind.KEY_VALUE_GRADIENT, AttentionTask.Kind.QUERY_GRADIENT)) {
      fusion.add(
          new AttentionTask(kind, layout, precision, limits, reads, List.of(findBuffer(node))));
    }
  }

  private Optional<AttentionLayout> findAttentionLayout(Node node) {
    Shape qkv = node.operands().getFirst().shape();
    return switch ((Op.Composite) node.op()) {
      case Op.Attention(int headCount) -> AttentionLayout.find(qkv, headCount, limits);
      case Op.AttentionGradient(int headCount) -> AttentionLayout.find(qkv, headCount, limits);
    };
  }

  private Access access(Node node, View view) {
    Access source = views.get(Aliasing.findOwner(node));
    return source == null ? Access.of(findBuffer(node), view) : source;
  }

  private Buffer findBuffer(Node node) {
    Node owner =
        plan.locate(node) instanceof BufferLocation.InVariable(Node variable)
            ? variable
            : Aliasing.findOwner(node);
    return buffers.computeIfAbsent(
        owner,
        _ ->
            switch (owner.op()) {
              case Op.Variable _ -> new Buffer(Buffer.Kind.VARIABLE, owner);
              case Op.Constant _ -> new Buffer(Buffer.Kind.CONSTANT, owner);
              case Op.Input _ -> new Buffer(Buffer.Kind.INPUT, owner);
              default -> new Buffer(owner.shape().size());
            });
  }
}
