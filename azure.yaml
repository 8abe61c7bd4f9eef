# For `azd deploy`. agent.yaml says the same to the Foundry Toolkit. Foundry itself sets FOUNDRY_PROJECT_ENDPOINT.
name: issuelens
services:
  IssueLens:
    name: IssueLens
    project: .
    host: azure.ai.agent
    language: python
    kind: hosted
    protocols:
      - protocol: invocations
        version: 2.0.0
      - protocol: responses
        version: 2.0.0
    codeConfiguration:
      dependencyResolution: remote_build
      entryPoint: main.py
      runtime: python_3_13
    container:
      resources:
        cpu: "0.5"
        memory: 1Gi
    environmentVariables:
      - name: AZURE_AI_MODEL_DEPLOYMENT_NAME
        value: ${AZURE_AI_MODEL_DEPLOYMENT_NAME}
      - name: GITHUB_APP_ID
        value: ${GITHUB_APP_ID}
      - name: GITHUB_APP_PRIVATE_KEY_SECRET_URI
        value: ${GITHUB_APP_PRIVATE_KEY_SECRET_URI}
      - name: ISSUELENS_DATABASE_URL
        value: ${ISSUELENS_DATABASE_URL}
      - name: ISSUELENS_REPOSITORIES
        value: ${ISSUELENS_REPOSITORIES}
      - name: ISSUELENS_REVIEW
        value: ${ISSUELENS_REVIEW}
      - name: ISSUELENS_RELEASE
        value: ${ISSUELENS_RELEASE}
      - name: MAILING_URL
        value: ${MAILING_URL}
      - name: PERSONAL_NOTIFICATION_URL
        value: ${PERSONAL_NOTIFICATION_URL}
      - name: RECIPIENTS
        value: ${RECIPIENTS}
      - name: TOOLBOX_ENDPOINT
        value: ${TOOLBOX_ENDPOINT}
