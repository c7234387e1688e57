version: v2
lint:
  use:
    - STANDARD
    - COMMENTS
  except:
    # StreamPredict carries the very messages of Predict.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use:
    - FILE
