package rectiflow.flows.coupling;

/** The methods that pair source points with examples; see {@link Coupling}. */
public enum CouplingType {
  INDEPENDENT,
  OT,
  SINKHORN,
  PAIRED
}
