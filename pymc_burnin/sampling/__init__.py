"""Inside the model: watch a run, plan one, or sample until the error is small enough."""
