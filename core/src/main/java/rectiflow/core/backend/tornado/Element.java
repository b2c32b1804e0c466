package rectiflow.core.backend.tornado;

/** An index in generated code, with the condition under which it is in bounds. */
record Element(IntValue index, BranchCondition isValid) {
  Element require(BranchCondition condition) {
    return new Element(index, isValid.and(condition));
  }
}
