"""Fifth stage: how wrong can each mean be? The theorem's stationary term and its burn-in term."""
