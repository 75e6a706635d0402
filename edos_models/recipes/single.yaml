description: One RoBERTa-base member that answers all three tasks.
defaults:
  backbone: FacebookAI/roberta-base
  learning_rate: 9e-5
  layer_decay: 0.85
  head_learning_rate: 1e-3
  warmup_steps: 0.06
  weight_decay: 0.01
  num_train_epochs: 4
  attention_dropout: 0
  freeze_embeddings: true
  rank: 16
vote:
  voting: weighted
