description: A second pass for the built-in model, on the texts that its first pass left it unsure of.
teacher: runs/builtin_teacher
transfer:
  spliced: 110000
  unsure: 45000
defaults:
  backbone: builtin
  # A set that is named twice counts twice.
  extra: [harmless, harmless, plain, vectors, contrasts, contrasts, data/guest.csv]
  window: 64
  learning_rate: 1e-4
  warmup_steps: 0.05
  weight_decay: 0.01
  num_train_epochs: 2
  per_device_train_batch_size: 64
  attention_dropout: 0
  dropout: 0
vote:
  voting: weighted
