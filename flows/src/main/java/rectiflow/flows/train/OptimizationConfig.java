package rectiflow.flows.train;

import rectiflow.flows.objective.Loss;
import rectiflow.nn.optim.Optimizer;
import rectiflow.nn.optim.Schedule;

/**
 * How a batch updates the weights.
 *
 * @param loss the distance between output and target
 * @param optimizer the update rule
 * @param learningRate the peak learning rate
 * @param schedule the learning-rate schedule
 * @param clipNorm the gradient clipping norm; 0 for none
 * @param emaDecay the decay of the weights' exponential moving average; 0 for none
 */
public record OptimizationConfig(
    Loss loss,
    Optimizer optimizer,
    double learningRate,
    Schedule schedule,
    double clipNorm,
    double emaDecay) {}
