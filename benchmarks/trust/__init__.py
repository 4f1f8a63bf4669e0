"""How far the metrics, the guarantee, the audit, the scorer and the warnings can be trusted."""
