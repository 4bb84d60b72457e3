# Three workspaces on two pods. Each $VARIABLE is a line of secrets.env in the pod's Secret.
image: registry.example.com/chanfleet:latest

settings:
  agent:
    preset: qwen
    env:
      OPENAI_API_KEY: $MODEL_KEY
      OPENAI_BASE_URL: https://models.example.com/v1
      OPENAI_MODEL: qwen3-coder-plus

workspaces:
  ops:
    pod: team-a
    channels:
      ops: { type: telegram, token: $OPS_BOT, operators: ["42"] }
  docs:
    pod: team-a
    channels:
      docs: { type: telegram, token: $DOCS_BOT, operators: ["42"] }
  shop:
    repository: https://git.example.com/shop.git
    channels:
      shop: { type: telegram, token: $SHOP_BOT, operators: ["42"] }

pods:
  shop:
    storage: 50Gi
